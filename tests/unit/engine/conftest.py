import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import Image, Weights
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import (
    engine,
    locks,
    release,
    state,
    system_host,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.settings import Settings
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models


@pytest.fixture
def make_release(tmp_path, monkeypatch):
    """Saves a release called <name>-<anything> on a host that lives in a temporary folder."""
    monkeypatch.setattr(release, "RELEASES", tmp_path / "releases")
    monkeypatch.setattr(state, "STATE_FILE", tmp_path / "state.json")

    monkeypatch.setattr(state, "STAGED_FILE", tmp_path / "staged.json")
    monkeypatch.setattr(engine, "ENGINES", tmp_path / "engines")
    monkeypatch.setattr(locks, "RUNTIME", tmp_path)
    monkeypatch.setattr(system_host, "PROBATION_FILE", tmp_path / "probation.json")

    def make(release_id, budget_gib=10.0, group=None, port=8000, **keys):
        (entry,) = resolve_models(
            [{"name": release_id.split("-")[0], "repo": "org/model", "image": "vllm:1", **keys}], {}
        )
        made = release.Release(
            id=release_id,
            entry=entry,
            weights=Weights("c0ffee", {}, 1.0),
            image=Image("sha256:" + "ab" * 32, "0.21.0", ["vllm", "serve"]),
            snapshot="/hub/models--org--model/snapshots/c0ffee",
            port=port,
            vllm_args=entry.vllm_args,
            max_model_len=4096,
            budget_gib=budget_gib,
            group=group,
        )
        made.save()
        return made

    return make


@pytest.fixture
def settings():
    return Settings(
        address="192.0.2.1",
        gpu=True,
        unified_memory=True,
        floor_gib=6,
        drain_seconds=1,
        memory_wait_seconds=1,
        start_seconds=1,
        gate_seconds=1,
        hang_seconds=300,
        restart_limit=3,
        restart_delay_seconds=30,
    )
