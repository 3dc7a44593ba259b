"""What a priority gains on real vLLM, and what keys.yml costs beside one ping, on the scenario `team`'s one host."""

from __future__ import annotations

import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lab import hosts, scenario, start
from lab.system import CHECKOUT
from lab.topology import HOSTS

from .rerun import PING

HOST = HOSTS["solo"]
INVENTORY = CHECKOUT / "benchmarks/_inventories/team"
ROUNDS = 5
MOST_PINGS = 4
LEAST_GAIN = 3

# Prints the median seconds to a person's first token, while twelve requests of another key keep the engine busy.
QUEUE = """
import json, ssl, statistics, sys, threading, time, urllib.request
url, person, batch = sys.argv[1:]
trust = ssl.create_default_context(cafile="/var/lib/sparkedge-edge/ca.pem")
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust))
def seconds(key, tokens):
    body = json.dumps({"model": "chat", "prompt": "x", "max_tokens": tokens, "ignore_eos": True}).encode()
    headers, began = {"Authorization": "Bearer " + key, "Content-Type": "application/json"}, time.monotonic()
    opener.open(urllib.request.Request(url + "/completions", body, headers), timeout=300).read()
    return time.monotonic() - began
done = threading.Event()
def load():
    while not done.is_set():
        seconds(batch, 8)
for _ in range(12):
    threading.Thread(target=load).start()
try:
    print(statistics.median(time.sleep(1) or seconds(person, 1) for _ in range(9)))
finally:
    done.set()
"""


def seconds(playbook: str) -> float:
    started = time.monotonic()
    scenario.play(INVENTORY, playbook)
    return time.monotonic() - started


def first_tokens(folder: Path) -> list[float]:
    """Behind a key of the same priority, which is the order of arrival, and behind a low one."""
    names = ["alice", "rationed", "batch"]
    scenario.play(INVENTORY, "playbooks/keys.yml", edge_nginx_handover=names, edge_nginx_handover_dir=str(folder))
    texts = [(folder / f"sparkedge-handover-{name}.txt").read_text() for name in names]
    person, *others = (dict(re.findall(r"(?m)^(Address|Key): +(.*)", text)) for text in texts)
    command = ["python3", "-c", QUEUE, person["Address"], person["Key"]]
    return [json.loads(hosts.execute(HOST, *command, other["Key"])) for other in others]


def main() -> int:
    hosts.remove([HOST])
    start.up([HOST])
    try:
        scenario.play(INVENTORY, "site.yml")
        with tempfile.TemporaryDirectory() as folder:
            ping = Path(folder, "ping.yml")
            ping.write_text(PING)
            pings = statistics.median(seconds("playbooks/keys.yml") / seconds(str(ping)) for _ in range(ROUNDS))
            in_turn, ahead = first_tokens(Path(folder))
    finally:
        hosts.remove([HOST])
    print(f"keys.yml                          {pings:5.1f} pings   target: at most {MOST_PINGS}")
    print(f"first token, behind a normal key  {in_turn:5.1f} s")
    print(f"first token, behind a low key     {ahead:5.1f} s   target: {LEAST_GAIN} times sooner")
    return int(pings > MOST_PINGS or in_turn < LEAST_GAIN * ahead)


if __name__ == "__main__":
    sys.exit(main())
