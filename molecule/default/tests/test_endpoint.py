"""The endpoint as the public sees it."""

import shlex

import pytest

from lab.topology import HOSTS

pytestmark = pytest.mark.core

STREAM = """
import json, os
from openai import OpenAI

chat = OpenAI().chat.completions
question = dict(
    model=os.environ["OPENAI_MODEL"],
    messages=[{"role": "user", "content": "Describe the sea."}],
    max_tokens=40,
    stream=True,
    extra_body={"min_tokens": 40},
)
deltas = [chunk.choices[0].delta.content for chunk in chat.create(**question)]
with chat.with_streaming_response.create(**question) as response:
    pieces = len(list(response.iter_bytes()))
print(json.dumps({"deltas": list(filter(None, deltas)), "pieces": pieces}))
"""


def test_the_official_client_gets_tokens_one_by_one(client):
    seen = client.python(STREAM)
    assert len(seen["deltas"]) >= 20
    # A buffering proxy would pack some fifteen events into each piece.
    assert seen["pieces"] >= 15


@pytest.mark.parametrize("model", ["smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_the_real_model_answers_by_its_name_and_its_repository(client, model):
    question = {"model": model, "prompt": "The capital of France is", "max_tokens": 4, "temperature": 0}
    assert "Paris" in client.request("/v1/completions", question).json()["choices"][0]["text"]


@pytest.mark.parametrize("key", ["", "sk-wrong"])
def test_a_request_without_the_key_gets_401(client, key):
    assert client.chat(key=key).status == 401
    assert client.request("/v1/models", key=key).status == 401


def test_the_clients_key_is_not_the_engines(client):
    assert (client.chat().status, client.chat(key=client.engine_key).status) == (200, 401)


def test_a_body_of_2_mb_reaches_vllm(client):
    content = "word " * 420_000
    reply = client.request(
        "/v1/chat/completions", {"model": "smollm2", "messages": [{"role": "user", "content": content}]}
    )
    # Only vLLM knows the context length; nginx would have said 413.
    assert reply.status == 400
    assert "maximum context length is 2048" in reply.json()["error"]["message"]


def test_the_certificate_is_pebbles(client):
    done = client.run("sh", "-c", 'curl --silent --fail --write-out %{certs} "${OPENAI_BASE_URL%/v1}/health"')
    assert done.returncode == 0
    assert "Pebble Intermediate CA" in done.stdout


def test_plain_http_only_redirects(client, groups):
    name = HOSTS[groups["edge"][0]].public_name
    reply = client.request(f"http://{name}/v1/models", options=["--include"])
    assert reply.status in (301, 308)
    assert f"https://{name}/v1/models" in reply.body


@pytest.mark.parametrize("path", ["/metrics", "/invocations", "/metrics/../v1/models"])
def test_routes_that_vllm_leaves_open_are_closed(client, path):
    assert client.request(path, key="").status in (401, 404)


def test_the_engine_writes_nothing_that_its_next_start_would_want(spark, engine):
    """All that is outside its mounts goes with the container."""
    changed = [line[2:] for line in spark.check_output("docker diff %s", engine).splitlines()]
    files = spark.check_output(shlex.join(["docker", "exec", engine, "find", *changed, "-maxdepth", "0", "-type", "f"]))
    # The second is where the ranks of this one start meet.
    assert [file for file in files.splitlines() if not file.startswith(("/opt/", "/tmp/vllm_dist_"))] == []


def test_only_the_edge_reaches_the_spark(client, edge, groups, port):
    url = f"http://{HOSTS[groups['spark'][0]].address()}:{port}/health"
    assert edge.run("curl --silent --fail %s", url).succeeded
    assert client.request(url, key="", options=["--connect-timeout", "3"]).status == 0
