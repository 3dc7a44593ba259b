"""hf_snapshot's transfer beside plain `hf download`: 2 GiB from a rate-limited mirror on loopback.

Each is timed as a whole process. hf_snapshot's verification, which `hf download` does not do, is shown apart.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from lab.hub import Faults, Hub

ROOT = Path(__file__).resolve().parent.parent
MODULE = "ansible_collections.sparkedge.inference.plugins.modules.hf_snapshot"
REPO = "bench/model"
MIB = 1024**2
SHARDS = 4
SHARD_MIB = 512
TARGET = 0.9


def make_model(folder: Path) -> None:
    folder.mkdir(parents=True)
    names = [f"model-{number:05}-of-{SHARDS:05}.safetensors" for number in range(1, SHARDS + 1)]
    (folder / "config.json").write_text("{}")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": dict(enumerate(names))}))
    for name in names:
        block = os.urandom(MIB)
        with (folder / name).open("wb") as stream:
            stream.writelines(block for _ in range(SHARD_MIB))


def timed(argv: list[str], hub: Hub, cache: Path, stdin: str = "") -> tuple[float, str]:
    env = {
        **os.environ,
        "PYTHONPATH": str(ROOT / "collections"),
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(cache.parent / "home"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    }
    started = time.monotonic()
    output = subprocess.run(argv, input=stdin, env=env, capture_output=True, text=True, check=True).stdout
    seconds = time.monotonic() - started
    if sum(path.stat().st_size for path in cache.glob("*/snapshots/*/*.safetensors")) != SHARDS * SHARD_MIB * MIB:
        raise SystemExit(f"{argv[0]} did not download the whole model")
    shutil.rmtree(cache)
    return seconds, output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=float, default=50, help="the mirror's limit in MiB/s (default: %(default)s)")
    rate = parser.parse_args().rate
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = folder / "cache"
        make_model(folder / "hub" / REPO)
        hub = Hub(folder / "hub")
        hub.branch(REPO, "main")  # the mirror hashes its files before any clock runs
        hub.faults[REPO] = Faults(rate=rate * MIB)
        threading.Thread(target=hub.serve_forever, daemon=True).start()

        hf = str(Path(sys.executable).with_name("hf"))
        plain, _output = timed([hf, "download", REPO, "--cache-dir", str(cache)], hub, cache)
        arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {"repo": REPO, "cache_dir": str(cache)}})
        whole, output = timed([sys.executable, "-m", MODULE], hub, cache, arguments)

    verification = float(json.loads(output)["seconds"]["verify"])
    transfer = whole - verification
    print(f"{SHARDS * SHARD_MIB / 1024:g} GiB at a limit of {rate:g} MiB/s")
    print(f"{'':26}{'seconds':>8}{'MiB/s':>8}{'ratio':>7}")
    for label, seconds in (
        ("hf download", plain),
        ("hf_snapshot, transfer", transfer),
        ("hf_snapshot, verified", whole),
    ):
        print(f"{label:26}{seconds:8.1f}{SHARDS * SHARD_MIB / seconds:8.1f}{plain / seconds:7.2f}")
    print(f"Verification took {verification:.1f} s. The target for the transfer is a ratio of {TARGET}.")
    return int(plain / transfer < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
