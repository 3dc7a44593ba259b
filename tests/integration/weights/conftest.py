import json
import os
import signal
import tempfile
import threading
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.job import is_locked
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.snapshot import (
    Options,
    ensure_snapshot,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.source import parse_source
from lab.hub import Faults, Hub
from lab.system import wait_for


class World:
    """A Hub on loopback with one model in two shards, and an empty cache."""

    repo = "acme/tiny"
    shards = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
    loaded = ("config.json", *shards, "model.safetensors.index.json", "tokenizer.json")

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.origin = folder / "hub" / self.repo
        self.hub = Hub(folder / "hub")
        self.publish(
            {
                "config.json": b'{"model_type": "llama"}',
                "tokenizer.json": b"{}",
                "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(self.shards))}).encode(),
                self.shards[0]: os.urandom(100_000),
                self.shards[1]: os.urandom(3_000_000),
                "original/model.safetensors": b"another copy",
                "README.md": b"# Tiny",
            }
        )

    def publish(self, files):
        for name, content in files.items():
            (self.origin / name).parent.mkdir(parents=True, exist_ok=True)
            (self.origin / name).write_bytes(content)

    def fault(self, **faults):
        self.hub.faults[self.repo] = Faults(**faults)

    def ensure(self, repo=repo, revision=None, token=None, endpoint=None, cache=None, **options):
        source = parse_source(repo, revision, endpoint or self.hub.url, token)
        return ensure_snapshot(source, cache or self.cache, Options(**options))

    def transfers(self):
        """The weight files that were asked for since the last call."""
        requests = [line for line in self.hub.requests if line.startswith("GET") and line.endswith(".safetensors")]
        self.hub.requests.clear()
        return sorted(line.rpartition("/")[2] for line in requests)

    def is_faithful(self, result):
        snapshot = Path(result["path"])
        return all((snapshot / name).read_bytes() == (self.origin / name).read_bytes() for name in self.loaded)

    def partials(self):
        return list(self.cache.glob("*/blobs/*.incomplete"))

    def start_slowly(self, **arguments):
        """Leave a download with the first shard finished and the second under way."""
        self.fault(rate=100_000)
        result = self.ensure(wait=0, **arguments)
        first = Path(result["path"]) / self.shards[0]
        wait_for(lambda: first.exists() and any(path.stat().st_size for path in self.partials()))
        return result

    def processes(self):
        """The command line of each process of this test's jobs, by id."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                argv = path.read_text()
            except (OSError, UnicodeError):
                continue
            if f"{self.folder}/" in argv and "program.pyz" in argv:
                found[int(path.parent.name)] = argv
        return found

    def workers(self):
        """The ids of the jobs' own processes, without the transfers that they started."""
        return [pid for pid, argv in self.processes().items() if not argv.endswith("transfer\0")]

    def kill_worker(self):
        for pid in self.workers():
            os.kill(pid, signal.SIGKILL)
        # A dying process loses its command line before it lets go of its locks.
        wait_for(lambda: not self.processes() and not any(map(is_locked, self.folder.glob("sparkedge-*/*/lock"))))


@pytest.fixture
def world(tmp_path, monkeypatch):
    # Jobs are plain processes with their folders here, even where the tests run as root under systemd.
    job = "ansible_collections.sparkedge.inference.plugins.module_utils._spark.job"
    monkeypatch.setattr(f"{job}._has_systemd", lambda: False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    world = World(tmp_path)
    threading.Thread(target=world.hub.serve_forever, args=(0.05,), daemon=True).start()
    yield world
    world.kill_worker()
    world.hub.shutdown()
    world.hub.server_close()


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.hub._PAUSES", ())
