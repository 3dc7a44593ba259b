"""The gate against the lab's stand-in on loopback, for the engines that a scenario cannot make."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._engine.gate import pass_gate
from ansible_collections.sparkedge.inference.plugins.module_utils._engine.progress import wait_until
from ansible_collections.sparkedge.inference.plugins.module_utils._errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._http import Endpoint, NoAnswer
from ansible_collections.sparkedge.inference.plugins.module_utils._model.task import GENERATE

SERVE = "from vllm.entrypoints.cli.main import main; main()"
TOOLS = SimpleNamespace(name="m", task=GENERATE, vllm_args={"enable_auto_tool_choice": True})


@pytest.fixture
def engine(request):
    def is_listening(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start(key="sk-test", fault="", timeout=60):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        flags = [
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--enable-auto-tool-choice",
            "--tool-call-parser",
            "hermes",
        ]
        variables = {
            "PYTHONPATH": str(request.config.rootpath / "lab/standin"),
            "VLLM_API_KEY": key,
            "STANDIN_FAULT": fault,
        }
        process = subprocess.Popen([sys.executable, "-c", SERVE, "serve", "m", *flags], env={**os.environ, **variables})
        stack.callback(process.wait)
        stack.callback(process.kill)
        assert wait_until(lambda: is_listening(port), 60)
        return Endpoint(f"http://127.0.0.1:{port}", key, timeout)

    with ExitStack() as stack:
        yield start


def test_a_sound_engine_passes_every_step(engine):
    steps = []
    pass_gate(engine(), TOOLS, steps.append)
    assert steps == ["gate: first answer", "gate: long prompt", "gate: tool call"]


def test_an_engine_that_needs_no_key_fails(engine):
    with pytest.raises(SparkedgeError, match="no key got 200"):
        pass_gate(engine(key=""), TOOLS, print)


def test_a_trickle_does_not_outlast_the_deadline(engine):
    with pytest.raises(NoAnswer, match="no whole answer within 1 s"):
        pass_gate(engine(fault="slow_tokens=0.5", timeout=1), TOOLS, print)
