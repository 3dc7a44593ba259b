"""Runs on a Spark, and prints how the engine on port argv[1] behaves in all that the collection relies on."""

import http.client
import json
import re
import socket
import sys
import time
from pathlib import Path

PORT = int(sys.argv[1])
KEY = re.search(r"VLLM_API_KEY=['\"]?([^'\"\n]+)", Path(sys.argv[2]).read_text())[1]
CHAT = {"messages": [{"role": "user", "content": "Count from one to fifty."}], "max_tokens": 5, "temperature": 0}
METRICS = ("num_requests_running", "num_requests_waiting", "generation_tokens_total", "prompt_tokens_total")


def ask(path, body=None, headers=None):
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=300)
    headers = {"Authorization": f"Bearer {KEY}"} if headers is None else headers
    method = "POST" if body else "GET"
    connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json", **headers})
    reply = connection.getresponse()
    return reply.status, reply.read().decode(), reply.headers["Content-Type"]


def metrics():
    text = ask("/metrics", headers={})[1]
    return {name: float(re.search(rf"^vllm:{name}{{.*}} (.*)$", text, re.MULTILINE)[1]) for name in METRICS}


def chat():
    answer = json.loads(ask("/v1/chat/completions", CHAT)[1])
    choice = answer["choices"][0]
    return {
        "object": answer["object"],
        "model": answer["model"],
        "role": choice["message"]["role"],
        "has content": bool(choice["message"]["content"]),
        "finish": choice["finish_reason"],
        "tokens": answer["usage"]["completion_tokens"],
    }


def stream():
    _, text, kind = ask("/v1/chat/completions", {**CHAT, "stream": True, "stream_options": {"include_usage": True}})
    *events, end = [event.removeprefix("data: ") for event in text.strip().split("\n\n")]
    first, *middle, last = map(json.loads, events)
    return {
        "type": kind,
        "object": first["object"],
        "role": first["choices"][0]["delta"]["role"],
        "has content": any(chunk["choices"][0]["delta"].get("content") for chunk in middle),
        "finish": middle[-1]["choices"][0]["finish_reason"],
        "last": [last["choices"], last["usage"]["completion_tokens"]],
        "end": end,
    }


def completion_of_token_ids():
    answer = json.loads(ask("/v1/completions", {"prompt": [100] * 30, "max_tokens": 1})[1])
    return [answer["object"], answer["usage"]["prompt_tokens"], answer["usage"]["completion_tokens"]]


def counted():
    """The counters may follow an answer by a moment. The supervisor's own probe can add to one try, but not to two."""
    tries = []
    for _ in range(2):
        time.sleep(1)
        before = metrics()
        ask("/v1/completions", {"prompt": [101] * 7, "max_tokens": 3, "ignore_eos": True})
        time.sleep(1)
        tries.append({name: value - before[name] for name, value in metrics().items()})
    return min(tries, key=lambda counts: sum(map(abs, counts.values())))


def refusal(body):
    status, text, _ = ask("/v1/chat/completions", body)
    error = json.loads(text)["error"]
    return [status, error["code"], error["type"]]


def closes_idle_connections():
    with socket.create_connection(("127.0.0.1", PORT), timeout=60) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: engine\r\n\r\n")
        connection.recv(4096)
        answered = time.monotonic()
        return [connection.recv(4096) == b"", time.monotonic() - answered > 2]


observed = {
    "open routes": {path: ask(path, headers={})[0] for path in ("/health", "/metrics", "/version", "/nowhere")},
    "open generation": ask("/invocations", CHAT, headers={})[0],
    "no key": json.loads(ask("/v1/models", headers={})[1]),
    "wrong key": ask("/v1/chat/completions", CHAT, headers={"Authorization": "Bearer wrong"})[0],
    "x-api-key": ask("/v1/models", headers={"x-api-key": KEY})[0],
    "models": [[card["id"], card["max_model_len"]] for card in json.loads(ask("/v1/models")[1])["data"]],
    "chat": chat(),
    "stream": stream(),
    "completion": completion_of_token_ids(),
    "metrics": counted(),
    "any other name": json.loads(ask("/v1/chat/completions", {**CHAT, "model": "absent"})[1])["model"],
    "too long": refusal({**CHAT, "messages": [{"role": "user", "content": "word " * 3000}]}),
    "closes idle connections": closes_idle_connections(),
}
print(json.dumps(observed))
