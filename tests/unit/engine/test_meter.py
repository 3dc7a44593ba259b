"""Our class in front of a fake vLLM. molecule/default/tests/test_closed.py has the real one."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._usage.meter import FOLDER_VARIABLE, Meter
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import ROUTE

KEY = {"authorization": "Bearer sk-engine"}


class Engine:
    """It takes each request as vLLM 0.21 does, with the priority of its body, and never ends the prefill."""

    def __init__(self):
        self.request_states, self.scheduled, self.bodies = {}, [], []
        self.output_processor, self.model_config = self, SimpleNamespace(get_vocab_size=lambda: 100)
        self.meter = Meter(self.app)

    def add_request(self, request):
        counters = {"is_prefilling": True, "prompt_len": 9000, "num_cached_tokens": 0, "detokenizer": None}
        self.request_states[request.request_id] = SimpleNamespace(request_id="1", request_index=0, **counters)

    async def app(self, scope, receive, send):
        self.bodies.append((await receive())["body"])
        request = SimpleNamespace(request_id="1", priority=-9 if b"priority" in self.bodies[-1] else 0)
        self.add_request(request)
        self.scheduled.append(request.priority)
        self.request_states.clear()
        await send({"status": 200})
        await send({"body": b"{}"})

    def ask(self, path="/v1/completions", body=b"{}", headers=KEY, kind="http"):
        sent, parts = [], [{"body": body[:1], "more_body": True}, {"body": body[1:]}] if body else [{"body": b""}]

        async def receive():
            return parts.pop(0)

        async def send(message):
            sent.append(message)

        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        app = SimpleNamespace(state=SimpleNamespace(engine_client=self))
        asyncio.run(self.meter({"type": kind, "path": path, "headers": pairs, "app": app}, receive, send))
        return sent


@pytest.fixture
def engine(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("VLLM_API_KEY", "sk-engine")
    return Engine()


@pytest.mark.parametrize("path", ["/invocations", "/tokenize", "/pooling", "/health/../score", "/next-year", ROUTE])
@pytest.mark.parametrize("header", ["", "Bearer ", "Bearer sk-engin", "sk-engine", "Bearer é"])
def test_no_work_is_done_without_the_key(engine, path, header):
    assert engine.ask(path, headers={"authorization": header})[0]["status"] == 401
    assert engine.ask(path, headers={"authorization": header}, kind="websocket") == [{"type": "websocket.close"}]
    assert engine.scheduled == []


def test_it_guards_alone_where_vllm_is_not_told_the_key(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("SPARKEDGE_KEY", "sk-own")
    answers = (Engine().ask("/v1/models", headers={"authorization": f"Bearer {key}"}) for key in ("", "sk-own"))
    assert [answer[0]["status"] for answer in answers] == [401, 200]


@pytest.mark.parametrize("path", ["/health", "/metrics", "/version"])
def test_monitoring_needs_no_key(engine, path):
    assert engine.ask(path, b"", headers={})[0]["status"] == 200


@pytest.mark.parametrize(
    "body",
    [
        b'{"min_tokens": 1, "stop_token_ids": [5, 100], "stream": true}',
        b'{"stop_token_ids": [-1]}',
        b'{"stop_token_ids": ["100"]}',
        b'{"stop_token_ids": [1e2]}',
        b'{"stop_token_ids": [1' + b"0" * 400 + b"]}",
        b'{"\\u0073top_token_ids": [100]}',
        '{"stop_token_ids": [100]}'.encode("utf-16"),
        b'{"allowed_token_ids": [100]}',
        b'{"logprob_token_ids": [100]}',
        b'{"prompt": [1, -7]}',
        b'{"prompt": [100]}',
        b'{"mm_processor_kwargs": {"code_revision": "other"}}',
        b'{"chat_template_kwargs": {"chat_template": "{{ 1 }}"}}',
        b'{"input": [[1], [2, -7]]}',
        b'{"temperature": NaN}',
        b'{"repetition_penalty": "inf"}',
        b'{"structured_outputs": {"json": " "}}',
        b'{"structured_outputs": {"json_object": false}}',
        b'{"structured_outputs": {"regex": "a\\u0000"}}',
    ],
    ids=lambda body: body[:40],
)
def test_a_request_that_would_kill_an_older_engine_gets_400(engine, body):
    start, answer = engine.ask(body=body)
    assert (start["status"], json.loads(answer["body"])["error"]["type"]) == (400, "BadRequestError")
    assert engine.scheduled == []


@pytest.mark.parametrize(
    "body",
    [
        b'{"min_tokens": 1, "stop_token_ids": [0, 99], "temperature": 0.7, "structured_outputs": {"json": {}}}',
        b'{"prompt": ["-1"], "input": [{"role": "user"}], "temperature": null, "stop_token_ids": null}',
        b'{"chat_template_kwargs": {"enable_thinking": false}, "prompt": [[0, 99]]}',
        b"[]",
        b"--boundary\r\n\xff\xfe",
        b"[" * 100_000,
    ],
    ids=lambda body: body[:40],
)
def test_any_other_body_reaches_vllm_whole(engine, body):
    assert engine.ask(body=body)[0]["status"] == 200
    assert engine.bodies == [body]


def test_the_edges_priority_replaces_the_one_in_the_body(engine):
    for headers in ({"x-vllm-priority": "1"}, {"x-vllm-priority": "0"}, {}):
        engine.ask(body=b'{"priority": -9}', headers={**KEY, **headers})
    assert engine.scheduled == [1, 0, -9]


def test_a_request_that_is_cancelled_during_its_prefill_counts_its_prompt(engine):
    engine.ask(headers={**KEY, "x-sparkedge-account": "chat alice"})
    report = json.loads(engine.ask(ROUTE)[1]["body"])
    ((row,),) = (tally["rows"] for tally in report["tallies"])
    assert (row["client"], row["prompt_tokens"], row["completion_tokens"], report["fault"]) == ("alice", 9000, 0, "")
