"""Comments in a silent stream. `python -m benchmarks.fairness` has real vLLM, nginx and the OpenAI SDK."""

import asyncio

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._usage import keep_alive
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.meter import FOLDER_VARIABLE, Meter

SILENCE = None


@pytest.fixture
def answer(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("VLLM_API_KEY", "sk-engine")
    monkeypatch.setattr(keep_alive, "SILENCE_SECONDS", 0.01)

    async def ask(kind, *pieces, ends=True):
        sent = []

        async def app(scope, receive, send):
            await asyncio.sleep(0.1)
            await send({"status": 200, "headers": [(b"content-type", kind)]})
            for piece in pieces:
                await (send({"body": piece, "more_body": True}) if piece else asyncio.sleep(0.1))
            if ends:
                await send({"body": b"END"})
                await asyncio.sleep(0.1)

        async def receive():
            return {}

        async def send(message):
            sent.append(message)

        await Meter(app)(
            {"type": "http", "path": "/", "headers": [(b"authorization", b"Bearer sk-engine")]}, receive, send
        )
        count = len(sent)
        await asyncio.sleep(0.1)
        assert len(sent) == count and "status" in sent[0]
        return b"".join(message["body"] for message in sent[1:]).replace(keep_alive.COMMENT["body"], b"~").decode()

    return lambda *arguments, **options: asyncio.run(ask(*arguments, **options))


def test_a_silence_is_filled_but_not_inside_an_event_or_after_the_end(answer):
    said = answer(b"text/event-stream; charset=utf-8", SILENCE, b"data: 1", SILENCE, b"2\n\n", SILENCE)
    assert said.startswith("~") and said.endswith("~END") and said.strip("~END") == "data: 12\n\n"


def test_a_whole_answer_gets_none(answer):
    assert answer(b"application/json", SILENCE, b"{}") == "{}END"


def test_they_stop_with_a_stream_that_is_given_up(answer):
    assert set(answer(b"text/event-stream", SILENCE, ends=False)) == {"~"}
