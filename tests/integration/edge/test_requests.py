"""What a client gets from the edge, and what reaches the engine."""

import time

import openai
import pytest

from lab.system import free_port, wait_for
from tests.integration.edge.rig import CHAT, DOMAIN, ENGINE_KEY, Engine, Host

AWKWARD_KEYS = ["sk-ab$cd", "$abcd", "sk-ab #cd", "a\"b\\n'c;{}", "~^.*", "default", "k" * 1000, "\\" * 1000]
ALICE = {"name": "alice", "key": "sk-Alice-0123456789"}
BOB = {"name": "bob", "key": "sk-Bob-012345678901"}


@pytest.fixture(scope="module", params=["plain", "routed"])
def edge(request, tmp_path_factory):
    """One site for the tests that change nothing, once without njs and once with it."""
    host = Host(tmp_path_factory.mktemp("edge"))
    clients = [{"name": "all", "key": ENGINE_KEY}, {**ALICE, "models": ["chat"] if request.param == "routed" else None}]
    clients += [{"name": f"awkward {index}", "key": key} for index, key in enumerate(AWKWARD_KEYS)]
    try:
        host.converge(
            clients=clients, extra_routes=["tokenize/"], cors_origins=["https://App.example.com/"], max_body_mb=3
        )
        yield host
    finally:
        host.stop()


def test_the_engine_gets_its_own_key_and_the_forwarded_headers(edge):
    headers = edge.ask(body={}, key=ALICE["key"], headers={"x-api-key": ALICE["key"]}).json()["headers"]
    assert headers["Authorization"] == f"Bearer {ENGINE_KEY}"
    assert (headers["Host"], headers["X-Forwarded-Proto"], headers["X-Real-IP"]) == (DOMAIN, "https", "127.0.0.1")
    assert ALICE["key"] not in str(headers)


def test_no_claim_of_a_client_reaches_the_engine(edge):
    forged = {
        "X-Forwarded-For": "192.0.2.7",
        "X-Real-IP": "192.0.2.7",
        "Forwarded": "for=192.0.2.7",
        "X-Forwarded-Host": "other.test",
        "X-Sparkedge-Account": "chat bob",
        "X-Vllm-Priority": "-100",
    }
    headers = edge.ask(body={}, key=ALICE["key"], headers=forged).json()["headers"]
    assert [headers.get(name) for name in forged] == ["127.0.0.1", "127.0.0.1", None, None, None, "0"]


def test_the_key_is_accepted_in_x_api_key(edge):
    """vllm-project/vllm#51572"""
    assert edge.ask("/v1/messages", {}, key="", headers={"x-api-key": ALICE["key"]}).status == 200


@pytest.mark.parametrize("key", AWKWARD_KEYS, ids=range(len(AWKWARD_KEYS)))
def test_a_key_is_plain_text(edge, key):
    assert edge.ask(body={}, key=key).status == 200
    assert edge.ask(body={}, key=key[:-1]).status == 401


@pytest.mark.parametrize("key", ["", "sk-alice-0123456789", ALICE["key"] + "0", "x" + ALICE["key"], "alice"])
def test_any_other_key_is_refused(edge, key):
    for reply in (edge.ask(body={}, key=key), edge.ask("/v1/models", key="", headers={"x-api-key": key})):
        assert reply.error() == (401, "invalid_api_key")
        assert reply.headers["WWW-Authenticate"] == "Bearer"


def test_a_stranger_is_refused_before_the_body_is_sent(edge):
    assert edge.ask(method="POST", key="", headers={"Content-Length": 2_000_000}).status == 401
    assert edge.ask("/health", method="POST", key="", headers={"Content-Length": 2_000_000}).status == 413


def test_a_large_body_arrives_whole(edge):
    assert edge.ask(body={"model": "chat", "prompt": "x" * 2_000_000}).json()["size"] > 2_000_000


@pytest.mark.parametrize(
    ("spelling", "forwarded"),
    [
        ("/metrics/../v1/completions", "/v1/completions"),
        ("//v1/./chat%2Fcompletions?a=%20b", "/v1/chat/completions?a=%20b"),
        ("/v1/responses/resp_1/cancel", "/v1/responses/resp_1/cancel"),
        ("/v1/audio/transcriptions", "/v1/audio/transcriptions"),
        ("/tokenize", "/tokenize"),
        ("/metrics/../health", "/health"),
    ],
)
def test_only_the_normalised_path_is_forwarded(edge, spelling, forwarded):
    assert edge.ask(spelling, {}).json()["path"] == forwarded


@pytest.mark.parametrize(
    "path",
    [
        *("/", "/metrics", "/invocations", "/docs", "/v1/load_lora_adapter", "/V1/models", "/.sparkedge/401"),
        *("/v1/../metrics", "/v1/audio/%2e%2e/%2e%2e/metrics", "/v1/audio/%252e%252e", "/v1/audio/a%3Fb"),
        *("/v1/models%0A", "/v1/audio/a%20b", "/v1/models;x", "/health/x"),
    ],
)
def test_no_other_path_reaches_the_engine(edge, path):
    """vllm-project/vllm#58144"""
    before = len(edge.engine.seen)
    assert edge.ask(path, {}).error() == (404, "unknown_route")
    assert len(edge.engine.seen) == before


def test_every_error_of_the_edge_is_json(edge):
    assert edge.ask(method="POST", headers={"Content-Length": 4_000_000}).error() == (413, "request_too_large")
    assert edge.ask("/../x").error() == (400, "bad_request")
    assert edge.ask(method="TRACE").error() == (405, "method_not_allowed")
    assert edge.ask("/" + "x" * 9000).error() == (414, "url_too_long")
    assert edge.ask(headers={"Cookie": "x" * 9000}).error() == (431, "headers_too_large")
    assert edge.ask(headers={"Transfer-Encoding": "gzip"}).error() == (400, "bad_request")
    assert edge.ask(tls=False, port=edge.https).error() == (400, "bad_request")


def test_plain_http_only_redirects(edge):
    reply = edge.ask("/v1/models?a=1", tls=False)
    assert (reply.status, reply.headers["Location"]) == (301, f"https://{DOMAIN}:{edge.https}/v1/models?a=1")


def test_health_needs_no_key_and_carries_none(edge):
    assert "Authorization" not in edge.ask("/health", key="").json()["headers"]


def test_cors_admits_only_the_listed_origin(edge):
    asked = {"Origin": "https://app.example.com", "Access-Control-Request-Headers": "authorization"}
    reply = edge.ask(method="OPTIONS", key="", headers=asked)
    assert (reply.status, reply.headers["Access-Control-Allow-Headers"]) == (204, "authorization")
    for key in (ENGINE_KEY, ""):
        assert edge.ask(body={}, key=key, headers=asked).headers["Access-Control-Allow-Origin"] == asked["Origin"]
    other = edge.ask(body={}, headers={"Origin": "https://app.example.com.other.test"})
    assert "Access-Control-Allow-Origin" not in other.headers
    assert "Origin" not in other.json()["headers"]


def test_the_log_names_the_client_but_no_key_or_prompt(edge):
    edge.ask("/v1/responses?key=in-the-query", {"input": "a private prompt"}, key=ALICE["key"])
    edge.ask('/last"é', {}, key="")
    served, refused = wait_for(lambda: edge.log()[-1]["path"] == '/last"' and edge.log()[-2:])
    assert [served[name] for name in ("client", "status", "model", "path")] == ["alice", 200, "chat", "/v1/responses"]
    assert 0 <= served["first_byte_s"] <= served["duration_s"] + 0.01
    assert [refused[name] for name in ("client", "status", "method", "first_byte_s")] == ["", 404, "POST", None]
    logs = "".join(path.read_text() for path in edge.layout.logs.iterdir())
    assert not [text for text in (ALICE["key"], ENGINE_KEY, "private prompt", "in-the-query") if text in logs]


@pytest.mark.parametrize("key", AWKWARD_KEYS[:4] + AWKWARD_KEYS[-1:], ids=range(5))
def test_the_engine_key_is_plain_text_and_the_one_client(host, key):
    host.engine.key = key
    host.converge(engine_key=key + "\n")
    assert host.ask(body={}, key=key).status == 200
    assert host.layout.key.read_text() == key + "\n"


def test_revoking_a_key_cuts_no_other_stream(host):
    """vllm-project/vllm#9698"""
    host.converge(clients=[ALICE, BOB])
    assert host.ask(body={}).status == 401, "the engine's key is no client once clients are listed"
    with host.open(body={"act": "stream"}, key=ALICE["key"]) as stream:
        assert stream.readline() == b"data: first\n", "a token arrives before the answer ends"
        host.converge(clients=[ALICE])
        assert host.ask(body={}, key=BOB["key"]).status == 401
        host.engine.go_on.set()
        assert stream.read() == b"data: last\n"


@pytest.mark.parametrize("models", [None, ["chat"]], ids=["plain", "routed"])
def test_limits_count_for_each_key_alone(host, models):
    twice = [{**client, "requests_per_minute": 2, "models": models} for client in (ALICE, BOB)]
    single = {"name": "single", "key": "sk-single-0123456789", "max_streams": 1}
    host.converge(clients=[{"name": "free", "key": ENGINE_KEY}, *twice, single])
    for client in twice:
        replies = [host.ask(body={}, key=client["key"]) for _ in range(3)]
        assert [reply.status for reply in replies] == [200, 200, 429]
        assert (replies[2].error(), replies[2].headers["Retry-After"]) == ((429, "rate_limit_exceeded"), "30")
    with host.open(body={"act": "stream"}, key=single["key"]):
        refused = host.ask(body={}, key=single["key"])
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert host.ask(body={}).status == 200
        host.engine.go_on.set()
        wait_for(lambda: host.ask(body={}, key=single["key"]).status == 200)


def test_the_edge_drops_an_idle_connection_before_the_engine_does(host):
    """llm-d/llm-d-benchmark#1675"""
    host.converge()
    assert host.ask(body={}).status == 200
    time.sleep(5)
    assert host.ask(body={}).status == 200
    assert host.engine.idle_closes == 0


def test_a_gap_gives_503_with_retry_after(host):
    host.converge(backends=[{"name": "chat", "servers": [host.engine.address]}])
    host.engine.stop()
    host.ask(body={"act": "die"})  # Ends the pooled connection, as a real exit would.
    for reply in (host.ask(body={}), host.ask("/health")):
        assert (reply.error(), reply.headers["Retry-After"]) == ((503, "engine_unavailable"), "10")
        assert "X-Should-Retry" not in reply.headers
    host.engine = Engine(port=host.engine.port)
    wait_for(lambda: host.ask(body={}).status == 200)


def test_the_sdk_does_not_send_a_request_again_that_an_engine_died_of(host):
    servers = [f"127.0.0.1:{free_port()}", host.engine.address]
    host.values.update(tls="proxy", domain="127.0.0.1", certificate="", certificate_key="")
    host.converge(backends=[{"name": "chat", "servers": servers}])
    plain = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"http://127.0.0.1:{host.http}/v1", api_key=ENGINE_KEY, http_client=plain) as sdk:
        for act, answer in (("die", None), (None, lambda *request: (500, b"{}"))):
            before, host.engine.answer = len(host.engine.seen), answer
            with pytest.raises(openai.InternalServerError):
                sdk.chat.completions.create(model="chat", messages=[], extra_body={"act": act})
            assert len(host.engine.seen) == before + 1
    host.engine.answer = lambda *request: (503, b"{}")
    assert "X-Should-Retry" not in host.ask(body={}, tls=False, name="127.0.0.1").headers, (
        "a busy engine may be asked again"
    )


def test_a_port_that_has_just_opened_takes_all_the_traffic(host):
    """nginx forgives a server only when a request to it has ended, and the first may be a long stream."""
    standby = free_port()
    host.converge(backends=[{"name": "chat", "servers": [host.engine.address, f"127.0.0.1:{standby}"]}])
    host.engine.stop()
    host.ask(body={"act": "die"})
    assert host.ask(body={}).status == 503
    host.engine = Engine(port=standby)
    time.sleep(3.5)
    with host.open(body={"act": "stream"}) as stream:
        assert stream.status == 200
        assert [host.ask(body={}).status for _ in range(3)] == [200] * 3


def test_a_frozen_engine_gives_504(host):
    host.converge(timeout_seconds=2)
    host.engine.frozen = True
    assert host.ask("/health").error() == host.ask(body={}).error() == (504, "engine_timeout")


def test_replicas_share_by_open_requests_and_nothing_is_replayed(host, second_engine):
    servers = [f"127.0.0.1:{free_port()}", host.engine.address, second_engine.address]
    host.converge(backends=[{"name": "chat", "servers": servers}])
    with host.open(body={"act": "stream"}):
        busy = host.engine if host.engine.seen and host.engine.seen[-1]["size"] == 17 else second_engine
        assert busy.port not in {host.ask(body={}).json()["engine"] for _ in range(6)}
    before = len(host.engine.seen + second_engine.seen)
    assert host.ask(body={"act": "die"}).status == 503
    assert len(host.engine.seen + second_engine.seen) == before + 1


def test_several_models_behind_one_name(host, second_engine):
    embed = {"name": "embed", "served_names": ["org/Embed"], "task": "embed", "servers": [second_engine.address]}
    clients = [ALICE, {**BOB, "models": "org/Embed"}]
    host.converge(backends=[*host.values["backends"], embed], clients=clients)

    def engine_for(body, client=ALICE):
        return host.ask(CHAT, body, key=client["key"]).json()["engine"]

    assert engine_for({"model": "org/Embed"}) == engine_for({"model": "embed"}, BOB) == second_engine.port
    assert engine_for({"model": "chat"}) == engine_for({}) == host.engine.port
    assert host.ask(CHAT, b"not JSON", key=ALICE["key"]).error() == (400, "unreadable_body")
    assert host.ask(CHAT, {"model": "chat"}, key=BOB["key"]).error() == (404, "model_not_found")
    assert [card["id"] for card in host.ask("/v1/models", key=BOB["key"]).json()["data"]] == ["embed", "org/Embed"]


def test_one_model_needs_no_njs(host):
    config = host.layout.config
    config.write_text(config.read_text().replace("load_module", "# load_module").replace("js_engine", "# js_engine"))
    host.converge(clients=[{**ALICE, "max_streams": 2}])
    assert host.ask(body={}, key=ALICE["key"]).status == 200
