"""The client trial against a loopback server that refuses as older vLLM and strict chat templates are reported to."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import tomllib

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients import trial
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Endpoint
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.task import TASKS

KEY = "sk-canary"
ANSWERS = {
    "/v1/chat/completions": '{"choices":[{"message":{"content":null,"reasoning":"Hm"},"finish_reason":"length"}]}',
    "/v1/responses": 'data: {"type":"response.completed","response":{"status":"completed"}}',
    "/v1/messages": 'data: {"delta":{"stop_reason":"end_turn"}}\n\ndata: {"type":"message_stop"}',
    "/v1/embeddings": '{"data":[{"embedding":[-0.1,0.2]}]}',
}


def error(message):
    return json.dumps({"error": {"message": message}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        status, text = self.server.fault(self, body) or (200, ANSWERS[self.path.partition("?")[0]])
        self.send_response(status)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def attempt():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def run(fault=lambda request, body: None, model="qwen", task="generate", context=131072):
            server.fault = fault
            return trial.try_model(Endpoint(f"http://127.0.0.1:{server.server_port}", KEY), model, TASKS[task], context)

        yield run
        server.shutdown()


def failures(tried):
    return {
        (client, shape): outcome["fix"]
        for client, outcomes in tried.to_wire()["clients"].items()
        for shape, outcome in outcomes["shapes"].items()
        if not outcome["works"]
    }


def test_a_server_that_takes_everything_suits_every_client(attempt):
    tried = attempt()
    assert [name for name, client in tried.to_wire()["clients"].items() if client["works"]] == [
        "OpenAI SDK",
        "Anthropic SDK",
        "Claude Code",
        "Codex CLI",
        "opencode",
    ]
    assert tried.context_warning is None


def test_an_embedding_model_is_only_asked_to_embed(attempt):
    tried = attempt(task="embed", context=256)
    assert tried.to_wire()["clients"]["OpenAI SDK"]["shapes"] == {"embeddings": {"works": True}}
    assert (len(tried.to_wire()["clients"]), tried.context_warning) == (1, None)


def test_a_template_that_cannot_take_a_tools_result_fails_that_shape_alone(attempt):
    refusal = 400, error("Conversation roles must alternate")
    found = failures(attempt(lambda request, body: "red, green, blue" in body and refusal))
    assert list(found) == [(client, "a tool's result") for client in ("Claude Code", "Codex CLI", "opencode")]


@pytest.mark.parametrize("status", [400, 200], ids=["before the stream", "inside the stream"])
def test_a_refused_developer_item_asks_for_a_chat_template(attempt, status):
    """vllm-project/vllm#42407"""
    found = failures(attempt(lambda request, body: "developer" in body and (status, error("Unexpected message role."))))
    assert {client for client, _ in found} == {"Codex CLI"}
    assert "chat_template" in found["Codex CLI", "developer item"]


def test_the_anthropic_sdk_sends_only_x_api_key(attempt):
    found = failures(attempt(lambda request, body: "Authorization" not in request.headers and (401, error("No key"))))
    assert {client for client, _ in found} == {"Anthropic SDK"}


def test_a_limited_key_is_waited_for(attempt, monkeypatch):
    monkeypatch.setattr(trial, "PAUSE_SECONDS", 0)
    refusals = [(429, error("Slow down"))] * 3
    assert failures(attempt(lambda request, body: refusals and refusals.pop())) == {}


def test_a_key_that_the_server_echoes_is_not_printed(attempt):
    report = "\n".join(trial.describe(attempt(lambda request, body: (401, error(f"Bad key {KEY}")))))
    assert "401 Bad key" in report
    assert KEY not in report


def test_a_short_context_is_said_and_the_output_cut(attempt):
    """farion1231/cc-switch#1022"""
    tried = attempt(context=32768)
    assert "32,768" in tried.context_warning
    assert "long-context profile" in tried.context_warning
    assert "export CLAUDE_CODE_MAX_OUTPUT_TOKENS=8192" in tried.to_wire()["clients"]["Claude Code"]["settings"]


def test_the_settings_can_be_pasted(attempt):
    model = 'it\'s "$odd"'
    clients = attempt(model=model).to_wire()["clients"]
    assert tomllib.loads("\n".join(clients["Codex CLI"]["settings"]))["model"] == model
    script = [*clients["Claude Code"]["settings"], 'echo "$ANTHROPIC_AUTH_TOKEN $ANTHROPIC_DEFAULT_OPUS_MODEL"']
    shown = subprocess.check_output(["/bin/sh", "-c", "\n".join(script)], env={"SPARKEDGE_API_KEY": KEY}, text=True)
    assert shown == f"{KEY} {model}\n"
