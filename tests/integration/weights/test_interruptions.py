"""Downloads that stall, arrive damaged, are killed, or lose the run that started them."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.job import Job
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.manifest import snapshot_is_whole
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.prune import prune_snapshots
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.transfer import environment
from lab.system import wait_for


def test_progress_is_reported_the_token_stays_hidden_and_a_later_run_rejoins(world, monkeypatch):
    """ansible/awx#13161, ansible/ansible#69961"""
    monkeypatch.setenv("HF_XET_HIGH_PERFORMANCE", "1")
    world.start_slowly(token="hf_canary")
    progress = re.compile(r"acme/tiny: downloaded \d+%, [\d.]+ .iB of 3\.0 MiB, [\d.]+ .iB/s, \d+ (s|min) left")
    wait_for(lambda: progress.fullmatch(world.ensure(wait=0)["progress"]))

    processes = world.processes()
    environments = "".join(Path(f"/proc/{pid}/environ").read_text() for pid in processes)
    assert len(processes) == 2 and "hf_canary" not in str(processes) + environments
    assert "BUFFER_LIMIT=1gb" in environments
    assert not any(b"hf_canary" in path.read_bytes() for path in world.folder.glob("sparkedge-*/*/*") if path.is_file())
    assert prune_snapshots(world.cache, set(), check_mode=False) == []

    world.hub.pace = lambda size, rate: None
    result = world.ensure()
    assert result["changed"] and world.is_faithful(result)
    assert world.transfers() == list(world.shards)
    assert not list(world.folder.glob("sparkedge-*/download-*"))


def test_a_killed_download_keeps_finished_files_and_leaves_no_orphans(world):
    """huggingface/huggingface_hub#4196"""
    started = world.start_slowly()
    world.kill_worker()
    assert world.partials() and not snapshot_is_whole(world.cache, world.repo, started["commit"])
    world.fault()
    world.transfers()
    assert world.is_faithful(world.ensure())
    assert world.transfers() == [world.shards[1]] and not world.partials()


def test_the_run_that_follows_a_killed_download_is_told(world):
    started = world.start_slowly()
    world.kill_worker()
    with pytest.raises(SparkedgeError, match=r"was killed.*Finished files are kept"):
        world.ensure(**started["rejoin"])
    assert not world.partials()


def test_a_killed_download_has_not_ended_while_its_transfer_lives(world):
    started = world.start_slowly()
    (worker,) = world.workers()
    (transfer,) = world.processes().keys() - {worker}
    os.kill(transfer, signal.SIGSTOP)
    try:
        os.kill(worker, signal.SIGKILL)
        assert not world.ensure(wait=1, **started["rejoin"])["finished"]
    finally:
        os.kill(transfer, signal.SIGKILL)
    with pytest.raises(SparkedgeError, match="was killed"):
        world.ensure(**started["rejoin"])
    assert not world.partials()


def test_a_stalled_transfer_is_tried_again_without_xet(world, monkeypatch):
    """huggingface/xet-core#883"""
    monkeypatch.setenv("HF_HUB_DOWNLOAD_TIMEOUT", "600")  # as under Xet, the library does not give up by itself
    monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
    python = world.folder / "python"
    python.write_text(f'#!/bin/sh\necho "${{HF_HUB_DISABLE_XET:-0}}" >> "$0.log"\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    world.fault(stall=1)
    result = world.ensure(python=str(python), stall_timeout=5)
    assert world.is_faithful(result) and "stalled" in result["warnings"][0]
    assert python.with_suffix(".log").read_text().split()[:2] == ["0", "1"]


def test_a_damaged_transfer_is_fetched_again(world):
    world.fault(corrupt=1)
    result = world.ensure()
    assert world.is_faithful(result) and "wrong checksum" in result["warnings"][0]


def test_a_mirror_that_always_corrupts_leaves_nothing_that_looks_whole(world):
    world.fault(corrupt=-1)
    with pytest.raises(SparkedgeError, match=r"failed 3 times: .*safetensors arrived with the wrong checksum"):
        world.ensure()
    assert not list(world.cache.rglob("*.safetensors"))
    world.fault()
    assert world.is_faithful(world.ensure())


def test_a_download_that_the_guard_ended_says_so(world, monkeypatch):
    started = world.start_slowly()
    world.kill_worker()
    monkeypatch.setattr(Job, "was_ended_by_guard", lambda job: True)
    with pytest.raises(SparkedgeError, match="ended by the memory guard"):
        world.ensure(**started["rejoin"])


def test_xet_itself_reads_the_bound_on_its_buffer(tmp_path):
    pytest.importorskip("hf_xet")
    env = environment({**os.environ, "HF_XET_HIGH_PERFORMANCE": "1"}, tmp_path, xet=True)
    code = "import hf_xet; print(dict(hf_xet.XetConfig().items())['reconstruction.download_buffer_limit'])"
    assert int(subprocess.check_output([sys.executable, "-c", code], env=env)) == 1000**3
