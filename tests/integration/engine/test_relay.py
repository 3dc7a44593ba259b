"""The relay before llama.cpp's real server, and before a scripted one for what that never does."""

import http.client
import json
import subprocess
import tarfile
import threading
from contextlib import closing

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Endpoint, NoAnswer
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.engines.table import ENGINES
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.load import read_load
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.relay.server import Relay, Upstream
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.ledger import Ledger
from lab import downloads, engines
from lab.system import free_port, wait_for
from tests.integration.edge.rig import Engine

pytestmark = pytest.mark.xdist_group("relay")
KEY, ACCOUNT = "sk-relay,test", {"X-Sparkedge-Account": "chat ann"}
CHAT, ASK = "/v1/chat/completions", "Tell a long story about a fox."
MESSAGES = [{"role": "user", "content": ASK}]
BODIES = {
    CHAT: {"messages": MESSAGES, "max_tokens": 5},
    "/v1/completions": {"prompt": ASK, "max_tokens": 5, "ignore_eos": True},
    "/v1/responses": {"input": ASK, "max_output_tokens": 5},
    "/v1/messages": {"messages": MESSAGES, "max_tokens": 5},
}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("llama"), free_port()
    with tarfile.open(engines.llama_cpp() / "layer.tar") as layer:
        layer.extractall(folder)
    model = downloads.models() / "lab/SmolLM2-GGUF/SmolLM2-Q8_0.gguf"
    command = [folder / "app/bin/llama-server", "-m", model, *f"-c 2048 -np 1 -t 1 --metrics --port {port}".split()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        yield port
        server.kill()


@pytest.fixture
def relay_to(tmp_path):
    started = []

    def start(port):
        started.append(relay := Relay(0, Upstream(port, KEY, 0), Ledger(tmp_path)))
        threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
        wait_for(relay.is_healthy)
        return Endpoint(f"http://127.0.0.1:{relay.server_port}", KEY)

    yield start
    for relay in started:
        relay.shutdown()
        relay.server_close()


@pytest.fixture
def relay(relay_to, llama):
    return relay_to(llama)


def counts(relay):
    wait_for(lambda: "sparkedge:num_requests_running 0" in relay.request("/metrics").text)
    rows = [row for tally in relay.expect("/v1/sparkedge/usage").json()["tallies"] for row in tally["rows"]]
    return [sum(row[name] for row in rows) for name in ("requests", "prompt_tokens", "completion_tokens")]


@pytest.mark.parametrize("route", BODIES)
def test_the_counts_are_the_engines_own_streamed_or_not(relay, route):
    body = {**BODIES[route], "temperature": 0}
    usage = relay.request(route, body, ACCOUNT).json()["usage"]
    prompt = usage.get("prompt_tokens") or usage["input_tokens"] + usage.get("cache_read_input_tokens", 0)
    assert counts(relay) == [1, prompt, 5]
    relay.request(route, {**body, "stream": True}, ACCOUNT)
    relay.request(route, body)  # The collection's own requests name no account.
    assert counts(relay) == [2, 2 * prompt, 10]


@pytest.mark.parametrize("options", [{}, {"stream_options": {"include_usage": True}}])
def test_a_stream_has_the_chunks_that_its_client_would_get_from_the_engine(relay, llama, options):
    body = {**BODIES[CHAT], "temperature": 0, "stream": True, **options}
    ours, own = (one.expect(CHAT, body) for one in (relay, Endpoint(f"http://127.0.0.1:{llama}")))
    assert [event["choices"] for event in ours.events()] == [event["choices"] for event in own.events()]
    assert ours.text.endswith("data: [DONE]\n\n") and ('"usage"' in ours.text) == bool(options)


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_leaves_stops_the_engine_and_still_pays(relay, stream):
    body = json.dumps({"prompt": ASK, "max_tokens": 2000, "ignore_eos": True, "stream": stream})
    with closing(http.client.HTTPConnection(relay.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/completions", body, {"Authorization": f"Bearer {KEY}", **ACCOUNT})
        wait_for(lambda: "llamacpp:requests_processing 1" in relay.request("/metrics").text)
        before = relay.request("/metrics").text
        if stream:
            with connection.getresponse() as response:
                response.read(1000)
    requests, prompt, completion = counts(relay)
    assert (requests, prompt > 0, completion > 0) == (1, True, stream)
    wait_for(lambda: "llamacpp:requests_processing 0" in relay.request("/metrics").text)
    assert steps(relay.request("/metrics").text) - steps(before) < 1500


def test_the_load_is_read_from_the_engines_own_metrics(relay):
    before = read_load(relay.request("/metrics").text, ENGINES["llama.cpp"])
    relay.expect("/v1/completions", BODIES["/v1/completions"])
    assert read_load(relay.request("/metrics").text, ENGINES["llama.cpp"]).written == before.written + 5


def steps(metrics):
    return int(metrics.partition("\nllamacpp:n_decode_total ")[2].split()[0])


def test_only_the_key_opens_only_the_apis_routes(relay):
    stranger = Endpoint(relay.url, "sk-relay")
    assert [stranger.request(route).status for route in ("/health", "/metrics", "/v1/models")] == [200, 200, 401]
    assert stranger.request(CHAT, {"messages": "x" * 3_000_000}).status == 401
    assert [relay.request(route).status for route in ("/slots", "/props", "/v1/../slots")] == [404] * 3
    assert relay.expect("/v1/models").json()["data"][0]["max_model_len"] == 2048
    assert relay.request(CHAT, {"messages": 5}, ACCOUNT).status == 400
    assert counts(relay) == [0, 0, 0]


@pytest.fixture
def scripted(relay_to):
    engine = Engine()
    models = {"data": [{"id": "/its/own/name"}]}
    engine.answer = lambda path, _, body: (200, body or json.dumps(models).encode())
    yield relay_to(engine.port), engine
    engine.stop()


def test_an_engine_gets_its_own_name_and_no_key_or_priority(scripted):
    relay, engine = scripted
    assert relay.expect(CHAT, {"model": "alias", "priority": -9}).json() == {"model": "/its/own/name"}
    assert "Authorization" not in engine.seen[-1]["headers"]


def test_an_engine_with_no_usage_is_estimated_and_says_so(scripted):
    relay, _ = scripted
    relay.request(CHAT, {"messages": "x" * 400}, ACCOUNT)
    assert counts(relay)[1] > 100
    assert "estimates" in relay.expect("/v1/sparkedge/usage").json()["fault"]


@pytest.mark.parametrize(
    ("part", "status"),
    [
        ({"type": "image_url", "image_url": {"url": "http://pictures.test/a.png"}}, 400),
        ({"type": "input_image", "image_url": "/srv/picture"}, 400),
        ({"type": "tool_result", "content": [{"type": "image", "source": {"url": "https://a.test/b"}}]}, 400),
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}, 200),
        ({"type": "image", "source": {"type": "base64", "data": "/9j/AAAA"}}, 200),
        ({"type": "document", "source": {"type": "text", "data": "See: a.txt"}}, 200),
        ({"type": "tool_use", "input": {"image_url": "http://pictures.test/a.png"}}, 200),
    ],
)
def test_no_media_is_fetched(scripted, part, status):
    assert scripted[0].request(CHAT, {"messages": [{"role": "user", "content": [part]}]}).status == status


def test_an_engine_that_dies_breaks_the_connection(scripted):
    with pytest.raises(NoAnswer):
        scripted[0].request(CHAT, {"act": "die"})
