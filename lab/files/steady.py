"""Users who never retry, until the input closes or half an hour is over. Each argument is one user, as KIND:MODEL."""

import collections
import json
import sys
import threading
import time

from openai import OpenAI

api = OpenAI(max_retries=0)
deadline = time.monotonic() + 1800
done = threading.Event()
outcomes: list[str] = []


def chat(model: str) -> None:
    chunks = api.chat.completions.create(
        model=model, messages=[{"role": "user", "content": "Hello."}], max_tokens=3, stream=True
    )
    assert any(chunk.choices and chunk.choices[0].finish_reason for chunk in chunks), "cut off"


def embed(model: str) -> None:
    assert api.embeddings.create(model=model, input="Hello.").data[0].embedding


def use(kind: str, model: str) -> None:
    request = {"chat": chat, "embed": embed}[kind]
    while not done.wait(0.5) and time.monotonic() < deadline:
        try:
            request(model)
            outcomes.append("ok")
        except Exception as error:
            outcomes.append(f"{model}: {error!r}")


users = [threading.Thread(target=use, args=argument.split(":", 1)) for argument in sys.argv[1:]]
for user in users:
    user.start()
print("started", file=sys.stderr, flush=True)
sys.stdin.read()
done.set()
for user in users:
    user.join()
print(json.dumps(collections.Counter(outcomes)))
