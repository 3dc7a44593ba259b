"""On the client: a user for each KEY:NAME, who streams until the input closes. Prints a line for each request."""

import json
import os
import ssl
import sys
import threading
import time
import urllib.error
import urllib.request

URL = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
DEADLINE = time.monotonic() + 5400
opener = urllib.request.build_opener(
    urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=ssl.create_default_context())
)
done = threading.Event()


def ask(key, name):
    body = {"model": name, "messages": [{"role": "user", "content": "Hello."}], "max_tokens": 30, "stream": True}
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    try:
        events = (
            opener.open(urllib.request.Request(URL, json.dumps(body).encode(), headers), timeout=60).read().decode()
        )
    except urllib.error.HTTPError as error:
        return {"status": error.code, "retry_after": error.headers["Retry-After"]}
    except Exception as error:
        return {"status": repr(error)}
    if not events.strip().endswith("[DONE]"):
        return {"status": "cut off"}
    return {"status": 200, "model": json.loads(events.splitlines()[0].removeprefix("data: "))["model"]}


def use(key, name):
    while not done.is_set() and time.monotonic() < DEADLINE:
        began, outcome = time.time(), ask(key, name)
        sys.stdout.write(json.dumps({"key": key, "name": name, "began": began, "ended": time.time(), **outcome}) + "\n")
        sys.stdout.flush()
        done.wait(0.5 if outcome["status"] == 404 else 0.05)


for argument in sys.argv[1:]:
    threading.Thread(target=use, args=argument.split(":")).start()
sys.stdin.read()
done.set()
