"""Runs on a Spark, and prints what our class makes of some requests to the real engine on port argv[1]."""

import http.client
import json
import re
import secrets
import sys
import time
from pathlib import Path

PORT = int(sys.argv[1])
KEY = re.search(r"VLLM_API_KEY=['\"]?([^'\"\n]+)", Path(sys.argv[2]).read_text())[1]
CLIENT = f"tester-{secrets.token_hex(4)}"
SHORT = {"prompt": "Hello", "max_tokens": 2}
HAZARDS = {
    "stop token": {"min_tokens": 1, "stop_token_ids": [10**6]},
    "stop token in a stream": {"min_tokens": 1, "stop_token_ids": [10**6], "stream": True},
    "negative prompt": {"prompt": [-(10**6)]},
    "empty schema": {"structured_outputs": {"json": ""}},
}


def send(path, body=None, key=KEY, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=300)
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}", **headers}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    return connection


def status(*arguments, **options):
    return send(*arguments, **options).getresponse().status


def cancel_during_prefill():
    tokens = [1000 + secrets.randbelow(1000) for _ in range(2000)]
    connection = send("/v1/completions", {"prompt": tokens, "stream": True}, **{"X-Sparkedge-Account": f"m {CLIENT}"})
    connection.getresponse()
    time.sleep(0.5)  # A CPU needs several seconds for this prompt.
    connection.close()
    status("/v1/completions", SHORT)
    report = json.load(send("/v1/sparkedge/usage").getresponse())
    rows = [row for tally in report["tallies"] for row in tally["rows"] if row["client"] == CLIENT]
    return [[row["prompt_tokens"], row["completion_tokens"]] for row in rows], report["fault"]


observed = {
    "no key": {path: status(path, SHORT, key="") for path in ("/invocations", "/tokenize", "/generative_scoring")},
    "with the key": {path: status(path, SHORT) for path in ("/invocations", "/tokenize")},
    "cancelled": cancel_during_prefill(),
    "hazards": {name: status("/v1/completions", {**SHORT, **body}) for name, body in HAZARDS.items()},
    "afterwards": status("/v1/completions", SHORT),
}
print(json.dumps(observed))
