"""What a wake-up adds to a bare start of the same engine, and what an awake on-demand model costs, on the stand-in."""

from __future__ import annotations

import json
import statistics
import sys
import time

from lab import hosts, scenario, start
from lab.system import CHECKOUT, wait_for
from lab.topology import HOSTS

INVENTORY = CHECKOUT / "benchmarks/_inventories/wake"
SPARK, EDGE = HOSTS["spark2"], HOSTS["edge2"]
ROUNDS = 3
MOST_ADDED_SECONDS = 3
MOST_RATIO = 1.1  # no more, but for the noise

# On the client: the seconds that each request takes, for the models that are named, in turns.
ASK = """
import json, os, time
from openai import OpenAI
api, seconds = OpenAI(api_key="sk-alice-only-for-the-lab", max_retries=0), []
api.models.list()
for model in os.environ["MODELS"].split():
    began = time.monotonic()
    api.completions.create(model=model, prompt="a", max_tokens=1)
    seconds.append(time.monotonic() - began)
print(json.dumps(seconds))
"""
# On the Spark: the seconds from `docker compose up` to a healthy engine.
BARE = """
import glob, subprocess, time
(folder,) = glob.glob("/var/lib/sparkedge/releases/one-" + "?" * 12)
compose = ["docker", "compose", "--project-directory", folder]
began = time.monotonic()
subprocess.run([*compose, "up", "--detach", "--force-recreate"], check=True, capture_output=True)
while subprocess.call(["curl", "-sf", "localhost:8000/health"]) and time.monotonic() < began + 60:
    time.sleep(0.05)
print(time.monotonic() - began)
subprocess.run([*compose, "down", "--timeout=0"], check=True, capture_output=True)
"""


def wake_up(client: scenario.Client) -> float:
    wait_for(lambda: "sparkedge-one" not in hosts.execute(SPARK, "docker", "ps", "--all"), "the model to stop unused")
    time.sleep(3)
    return float(client.python(ASK, MODELS="one")[0])


def main() -> int:
    start.up([SPARK, EDGE])
    try:
        scenario.play(INVENTORY, "site.yml", demand_changes={"one": {"idle_minutes": 0.1}})
        client = scenario.Client(EDGE.name, None)
        woken = statistics.median(wake_up(client) for _ in range(ROUNDS))
        seconds = client.python(ASK, MODELS="two resident " * 200)
        wait_for(lambda: "sparkedge-one" not in hosts.execute(SPARK, "docker", "ps", "--all"), "the model to stop")
        hosts.execute(SPARK, "systemctl", "stop", "sparkedge-supervisor")
        bare = statistics.median(json.loads(hosts.execute(SPARK, "python3", "-c", BARE)) for _ in range(ROUNDS))
    finally:
        hosts.remove([SPARK, EDGE])
    awake, resident = statistics.median(seconds[2::2]), statistics.median(seconds[3::2])
    print(f"bare start {bare:.1f} s, wake-up {woken:.1f} s: {woken - bare:.1f} s more, of at most {MOST_ADDED_SECONDS}")
    print(f"a request to an awake model {awake * 1000:.1f} ms, to a resident one {resident * 1000:.1f} ms")
    return int(woken - bare > MOST_ADDED_SECONDS or awake > MOST_RATIO * resident)


if __name__ == "__main__":
    sys.exit(main())
