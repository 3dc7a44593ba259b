import os
from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.read_ahead import read_ahead

MIB = 2**20


@pytest.mark.parametrize(("spare_mib", "read_mib"), [(-1, 0), (3, 3), (100, 4)])
def test_it_reads_the_weights_as_far_as_memory_is_spare(make_release, tmp_path, monkeypatch, spare_mib, read_mib):
    for name in ("a.safetensors", "b.safetensors", "unused.bin"):
        (tmp_path / name).write_bytes(b"x" * 2 * MIB)
    sent, sendfile = [], os.sendfile
    monkeypatch.setattr(os, "sendfile", lambda *arguments: sent.append(sendfile(*arguments)) or sent[-1])
    read_ahead(replace(make_release("m-1"), snapshot=str(tmp_path)), spare_mib / 1024)
    assert sum(sent) == read_mib * MIB
