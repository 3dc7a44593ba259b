"""Adapters as public names, and the requests of the tasks rerank and transcribe, through the real nginx."""

import email
import io
import json
import wave
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.form import encode
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Endpoint
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.task import RERANK, TRANSCRIBE
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.adapters import ask_adapters
from tests.integration.edge.rig import DOMAIN, ENGINE_KEY

ALL, BASE, SQL = (f"sk-{name}-0123456789abcdef" for name in ("all", "base", "sql"))


def test_an_adapter_is_listed_routed_and_limited_by_key(host, second_engine):
    host.start()
    backends = [*host.values["backends"], {"name": "base", "adapters": ["sql"], "servers": [second_engine.address]}]
    clients = [
        {"name": "all", "key": ALL},
        {"name": "base", "key": BASE, "models": ["base"]},
        {"name": "sql", "key": SQL, "models": ["sql"]},
    ]
    host.converge(backends=backends, clients=clients)
    for key, names in ((ALL, ["chat", "base", "sql"]), (BASE, ["base"]), (SQL, ["sql"])):
        assert [model["id"] for model in host.ask("/v1/models", key=key).json()["data"]] == names
        assert [
            name for name in ("chat", "base", "sql") if host.ask(body={"model": name}, key=key).status == 200
        ] == names
    assert host.ask(body={"model": "sql"}, key=SQL).json()["engine"] == second_engine.port
    for hidden in ('{"model":"sql"}'.encode("utf-16-le"), b'{"model"%s:"sql"}' % (b" " * 1100)):
        assert host.ask(body=hidden, key=BASE).error() == (400, "unreadable_body")
    assert host.ask(body={"messages": []}, key=SQL).error() == (404, "model_not_found")


def test_a_websocket_reaches_the_model_in_its_query_under_the_keys_limits(host, second_engine):
    """vllm-project/recipes#915"""
    host.start()
    backends = [*host.values["backends"], {"name": "speech", "task": "transcribe", "servers": [second_engine.address]}]
    clients = [{"name": "all", "key": ALL, "max_streams": 1}, {"name": "base", "key": BASE, "models": ["chat"]}]
    host.converge(backends=backends, clients=clients)
    path, upgrade = "/v1/realtime?model=speech", {"Upgrade": "websocket", "Connection": "Upgrade"}
    with host.connect() as wire, wire.makefile("rb") as answer:
        headers = {"Host": DOMAIN, "Authorization": f"Bearer {ALL}", **upgrade}
        wire.sendall("\r\n".join([f"GET {path} HTTP/1.1", *map(": ".join, headers.items()), "\r\n"]).encode())
        assert b" 101 " in answer.readline()
        wire.sendall(b"both ways\n")
        assert b"both ways\n" in iter(answer.readline, b"")
        assert second_engine.seen[-1]["path"] == path
        assert host.ask(path, key=ALL, headers=upgrade).status == 429
    assert [host.ask(path, key=key, headers=upgrade).status for key in (BASE, "sk-wrong")] == [404, 401]
    assert "Upgrade" not in host.ask(body={"model": "chat"}, key=BASE, headers=upgrade).json()["headers"]


def test_only_an_adapter_that_every_replica_has_is_offered():
    def spark(*adapters):
        model = {"name": "a", "served_names": ["a"], "adapters": adapters, "task": "generate", "rank": 0, "ports": [1]}
        return {"address": "192.0.2.1", "models": [model]}

    (backend,) = Deployment.from_wire({"one": spark("sql", "new"), "two": spark("sql")}).routes()
    assert backend.adapters == ["sql"]


def test_each_new_route_reaches_the_model_that_the_body_or_the_form_names(host, second_engine):
    host.start()
    speech = {"name": "second", "task": "transcribe", "servers": [second_engine.address]}
    host.converge(backends=[*host.values["backends"], speech])
    for task in (RERANK, TRANSCRIBE):
        content_type, payload = encode(task.greeting("second"))
        for route in task.routes:
            assert (
                host.ask(route, payload, headers={"Content-Type": content_type}).json()["engine"] == second_engine.port
            )
            assert host.ask(route, payload, key=None).status == 401


def test_a_request_that_names_no_model_goes_to_one_for_its_route(host, second_engine):
    host.start()
    speech = {"name": "ear", "task": "transcribe", "servers": [second_engine.address]}
    content_type, payload = encode(TRANSCRIBE.request)
    for backends in ([*host.values["backends"], speech], [speech, *host.values["backends"]]):
        host.converge(backends=backends)
        upload = host.ask(TRANSCRIBE.route, payload, headers={"Content-Type": content_type})
        assert upload.json()["engine"] == second_engine.port
        assert host.ask("/v1/responses/resp_1").json()["engine"] == host.engine.port


def test_the_summary_shows_an_upload_for_a_speech_model(host):
    host.start()
    result = host.converge(backends=[{"name": "ear", "task": "transcribe", "servers": [host.engine.address]}])
    assert result["summary"]["curl"].endswith("-F model=ear -F file=@speech.wav")


def answering(engine, answer):
    engine.answer = lambda *request: (200, json.dumps(answer(*request)).encode())
    return Endpoint(f"http://{engine.address}", ENGINE_KEY, 5)


def test_the_gate_uploads_a_sound_recording(second_engine):
    def listen(path, headers, body):
        form = email.message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body)
        fields = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        with wave.open(io.BytesIO(fields["file"].get_payload(decode=True))) as sound:
            heard.append((fields["model"].get_payload(), sound.getframerate(), len(sound.readframes(10**6))))
        return {"text": ""}

    heard = []
    TRANSCRIBE.ask(answering(second_engine, listen), "ear")
    assert heard == [("ear", 16000, 16000)]
    with pytest.raises(SparkedgeError, match="no transcript"):
        TRANSCRIBE.ask(answering(second_engine, lambda *_: {}), "ear")


@pytest.mark.parametrize(
    ("scores", "message"),
    [([0.5, 0.5, 0.5], "does not put"), ([0.9, 0.2, 0.1], "does not put"), ([0, None, 0], "no numbers"), ([1], "each")],
)
def test_the_gate_refuses_a_wrong_ranking(second_engine, scores, message):
    results = [{"index": index, "relevance_score": score} for index, score in enumerate(scores)]
    with pytest.raises(SparkedgeError, match=message):
        RERANK.ask(answering(second_engine, lambda *_: {"results": results}), "ranker")


@pytest.mark.parametrize(
    ("loaded", "message"), [("other", "has not loaded the adapter sql"), ("sql", "adapter sql fails")]
)
def test_the_gate_refuses_an_adapter_that_is_missing_or_does_not_answer(second_engine, loaded, message):
    release = SimpleNamespace(entry=SimpleNamespace(adapters=["sql"]), task=RERANK)
    with pytest.raises(SparkedgeError, match=message):
        ask_adapters(answering(second_engine, lambda *_: {"data": [{"id": loaded}]}), release, print)
