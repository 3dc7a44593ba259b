"""A short request beside the longest prompt, with our flag and with vLLM's defaults, on real vLLM."""

from __future__ import annotations

import math
import sys
from concurrent.futures import ThreadPoolExecutor

from lab import hosts, scenario, start
from lab.system import CHECKOUT
from lab.topology import HOSTS

INVENTORY = CHECKOUT / "benchmarks/_inventories/fairness"
SPARK, EDGE = HOSTS["spark2"], HOSTS["edge2"]
LEAST_GAIN, MOST_COST, MOST_REPEAT = 5, 1.1, 0.1
CUT_SECONDS = 30

# On the client: the seconds to each request's first token.
TIMING = """
import json, os, random, time
from concurrent.futures import ThreadPoolExecutor
from openai import OpenAI
api = OpenAI(max_retries=0)
def stream(prompt):
    return api.completions.create(model=os.environ["MODEL"], prompt=prompt, max_tokens=1, stream=True)
def seconds(prompt):
    began = time.monotonic()
    assert list(stream(prompt))
    return time.monotonic() - began
def longest(seed):
    return random.Random(seed).choices(range(100, 40000), k=8190)
"""
BESIDE = """
first, second = longest(1), longest(2)
found = {"alone": seconds(first), "repeated": seconds(first)}
with stream(second):
    time.sleep(1)
    found["short"] = seconds("Hello")
print(json.dumps(found))
"""
QUEUED = """
prompts = [longest(3 + number) for number in range(int(os.environ["COUNT"]))]
print(max(ThreadPoolExecutor(len(prompts)).map(seconds, prompts)))
"""


def main() -> int:
    start.up([SPARK, EDGE])
    try:
        scenario.play(INVENTORY, "site.yml")
        client = scenario.Client(EDGE.name, SPARK.name)
        # At the same time, on a core each, so that the machine's moods hit both alike.
        with ThreadPoolExecutor() as pool:
            ours, stock = pool.map(lambda model: client.python(TIMING + BESIDE, MODEL=model), ("ours", "stock"))
        # A fast machine reads one prompt before the proxy would cut.
        count = math.ceil(2 * CUT_SECONDS / ours["alone"])
        silent = client.python(TIMING + QUEUED, MODEL="ours", COUNT=str(count))
    finally:
        hosts.remove([SPARK, EDGE])
    gain, cost, repeat = (
        stock["short"] / ours["short"],
        ours["alone"] / stock["alone"],
        ours["repeated"] / ours["alone"],
    )
    rows = {
        "short": f"{gain:.1f} times sooner, of at least {LEAST_GAIN}",
        "alone": f"{cost:.2f} times as long, of at most {MOST_COST}",
        "repeated": f"{repeat:.3f} of the first time, of at most {MOST_REPEAT}",
    }
    for name, ratio in rows.items():
        print(f"{name:9} vLLM's defaults {stock[name]:6.1f} s, ours {ours[name]:6.1f} s: {ratio}")
    print(f"a stream with no token for {silent:.0f} s outlived a proxy that cuts at {CUT_SECONDS} s of silence")
    return int(gain < LEAST_GAIN or cost > MOST_COST or repeat > MOST_REPEAT or silent < CUT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
