"""The downtime of a switch with a gap, beside a bare restart of the same engine, on the lab's stand-in."""

from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

from lab import hosts, scenario, start
from lab.topology import HOSTS

SPARK, EDGE = HOSTS["spark2"], HOSTS["edge2"]
ROUNDS = 3
MOST_ADDED_SECONDS = 15
IMAGE = "mirror.lab.internal:5000/standin:1"

# Prints the longest time between two answers, until its input closes.
CLIENT = """
import os, select, sys, time, requests
url, headers = os.environ["OPENAI_BASE_URL"], {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
body, answered, deadline = {"model": "small", "prompt": "a", "max_tokens": 1}, [], time.monotonic() + 600
while not select.select([sys.stdin], [], [], 0.1)[0] and time.monotonic() < deadline:
    if requests.post(url + "/completions", json=body, headers=headers, timeout=60).ok:
        answered.append(time.monotonic())
print(max(later - earlier for earlier, later in zip(answered, answered[1:])))
"""
BARE_RESTART = f"""
healthy() {{ timeout 60 sh -c 'until curl --silent --fail localhost:9000/health; do sleep 0.05; done'; }}
docker run --detach --name bare --network host {IMAGE} small --port 9000 > /dev/null && healthy
began=$(date +%s%N); docker restart bare > /dev/null && healthy; echo $(( $(date +%s%N) - began ))
docker rm --force bare > /dev/null
"""


def deploy(inventory: Path, edition: int) -> None:
    model = {
        "name": "small",
        "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "image": IMAGE,
        "vllm_args": "{{ lab_vllm_args }}",
        "env": {"EDITION": str(edition)},
    }
    scenario.play(inventory, "site.yml", spark_vllm_models=[model], spark_vllm_gapless=False)


def switch_downtime(inventory: Path, edition: int) -> float:
    client = scenario.Client(EDGE.name, SPARK.name).start("python3", "-c", CLIENT)
    try:
        deploy(inventory, edition)
    finally:
        output, _ = client.communicate("", timeout=120)
    return float(output)


def main() -> int:
    hosts.remove([SPARK, EDGE])
    start.up([SPARK, EDGE])
    try:
        with tempfile.TemporaryDirectory() as folder:
            inventory = Path(folder, "hosts")
            inventory.write_text(f"[spark]\n{SPARK.name}\n[edge]\n{EDGE.name}\n")
            deploy(inventory, 0)
            rounds = [
                (switch_downtime(inventory, edition), int(hosts.execute(SPARK, "sh", "-c", BARE_RESTART)) / 1e9)
                for edition in range(1, ROUNDS + 1)
            ]
    finally:
        hosts.remove([SPARK, EDGE])
    ours, bare = (statistics.median(seconds) for seconds in zip(*rounds))
    print(f"bare restart until /health    {bare:5.1f} s")
    print(f"switch, as a client sees it   {ours:5.1f} s   {ours / bare:.1f} times")
    print(f"added, drain and gate too     {ours - bare:5.1f} s   target: under {MOST_ADDED_SECONDS} s")
    return int(ours - bare >= MOST_ADDED_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
