from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import readiness


@pytest.mark.parametrize(
    ("free_gib", "host", "is_dropped"),
    [(2, {}, True), (100, {}, False), (2, {"gpu": False}, False), (2, {"unified_memory": False}, False)],
)
def test_the_page_cache_goes_when_cuda_would_miss_it(
    make_release, settings, monkeypatch, tmp_path, free_gib, host, is_dropped
):
    """NVIDIA/xr-ai#440"""
    monkeypatch.setattr(readiness, "DROP_CACHES", tmp_path / "drop_caches")
    monkeypatch.setattr(readiness, "read_meminfo", lambda: {"MemFree": free_gib, "MemAvailable": 113})
    for name in ("say", "attempt"):
        monkeypatch.setattr(readiness, name, print)
    readiness.free_page_cache(make_release("chat-1", budget_gib=50), replace(settings, **host))
    assert readiness.DROP_CACHES.exists() == is_dropped
