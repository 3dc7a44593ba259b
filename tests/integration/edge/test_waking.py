"""Real nginx and the Spark's wake server, with the test in the supervisor's place."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.waking import INSIST_HEADER
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import pauses, room, wake_server
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import SERVING, Engine
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State
from lab.system import free_port, wait_for
from tests.integration.edge import rig
from tests.unit.engine.conftest import make_release, settings  # noqa: F401


class Spark:
    def __init__(self, settings):  # noqa: F811
        self.settings, self.port, self.wishes, self.key = settings, free_port(), wake_server.Wishes(), rig.ENGINE_KEY
        self.engine = None

    def start_when_wished(self):
        wait_for(self.wishes.models)
        self.engine = rig.Engine(self.key, self.port)
        Engine("chat", self.port, "chat-1", "", SERVING).saved()


@pytest.fixture
def spark(host, make_release, settings, monkeypatch, tmp_path):  # noqa: F811
    spark = Spark(settings)
    State([make_release("chat-1", on_demand=True, aliases=["default"]).id]).save()
    monkeypatch.setattr(pauses, "PAUSES_FILE", tmp_path / "pauses.json")
    monkeypatch.setattr(room, "USES", tmp_path / "uses")
    for name, value in {
        "load_settings": lambda: spark.settings,
        "read_key": lambda: spark.key,
        "staged_key": lambda: spark.key,
        "sync_firewall": lambda _: None,
        "last_start_seconds": lambda _: 200,
    }.items():
        monkeypatch.setattr(wake_server, name, value)
    server = wake_server.WakeServer(spark.wishes, ("127.0.0.1", 0))
    host.values["backends"] = [
        {
            "name": "chat",
            "served_names": ["default"],
            "servers": [f"127.0.0.1:{spark.port}"],
            "wake_servers": [f"127.0.0.1:{free_port()}", f"127.0.0.1:{server.server_port}"],
        }
    ]
    yield spark
    server.shutdown()
    server.server_close()
    if spark.engine:
        spark.engine.stop()


@pytest.mark.parametrize("padding", [0, 300_000], ids=["in memory", "in a file"])
@pytest.mark.parametrize("changes_key", [False, True])
def test_waiting_requests_reach_the_engine_whole(host, spark, padding, changes_key):
    spark.key = "sk-new-0123456789abcdef" if changes_key else spark.key
    host.converge(**({"other_engine_keys": [spark.key], "phase": "expand"} if changes_key else {}))
    body = {"model": "default", "padding": "x" * padding}
    with ThreadPoolExecutor() as pool:
        asked = [pool.submit(host.ask, body=body) for _ in range(3)]
        spark.start_when_wished()
    for reply in (one.result() for one in asked):
        assert (reply.status, reply.json()["path"], reply.json()["size"]) == (200, rig.CHAT, len(json.dumps(body)))


def test_looking_wakes_nothing(host, spark):
    host.converge()
    assert status(host.layout)["serving"]
    assert [host.ask(path).status for path in ("/health", "/v1/models")] == [200, 200]
    assert host.ask(body={}, key="sk-wrong").status == 401
    assert spark.wishes.models() == []


@pytest.mark.parametrize("limit", [{"wake_seconds": 0}, {"wake_requests": 0}])
def test_past_a_limit_the_client_is_told_when_to_come_back(host, spark, limit):
    host.converge()
    spark.settings = replace(spark.settings, **limit)
    reply = host.ask(body={})
    assert (reply.error(), reply.headers.get_all("Retry-After")) == ((503, "model_starting"), ["200"])
    assert spark.wishes.models() == ["chat"]


def test_a_pause_gives_the_operators_words(host, spark):
    host.converge()
    pauses.save_pauses({"chat": pauses.Pause(time.time(), 'Back "soon".\r\nX-Not: a header')})
    reply = host.ask(body={})
    assert (reply.error(), reply.json()["error"]["message"]) == (
        (503, "model_paused"),
        'Back "soon".\r\nX-Not: a header',
    )
    assert spark.wishes.models() == []


def test_a_request_that_an_engine_died_of_wakes_nothing(host, spark):
    host.converge()
    spark.engine = rig.Engine(port=spark.port)
    assert host.ask(body={"act": "die"}).error() == (503, "engine_unavailable")
    assert (len(spark.engine.seen), spark.wishes.models()) == (1, [])


def test_the_wake_server_needs_the_engine_key(host, spark):
    host.converge()
    spark.key = "sk-another-0123456789"
    assert host.ask(body={}).error() == (503, "engine_unavailable")
    assert spark.wishes.models() == []


@pytest.fixture
def deaf_port():
    """Its queue is full, so the kernel drops each packet that would open a connection."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as server, socket.create_connection(server.getsockname()):
        yield f"127.0.0.1:{server.getsockname()[1]}"


def add_replica(host, order, server, wake):
    (backend,) = host.values["backends"]
    backend["servers"] = [*backend["servers"], server][::order]
    backend["wake_servers"] = [backend["wake_servers"][-1], wake][::order]
    host.converge(phase="expand")


def answered_after_waking(host, spark):
    with ThreadPoolExecutor() as pool:
        asked = [pool.submit(host.ask, body={}) for _ in range(4)]
        spark.start_when_wished()
    return [one.result().status for one in asked] == [200] * 4


orders = pytest.mark.parametrize("order", [1, -1])


@orders
def test_a_spark_that_drops_packets_is_passed_over(host, spark, deaf_port, order):
    add_replica(host, order, deaf_port, deaf_port)
    assert answered_after_waking(host, spark)


@orders
def test_a_replica_that_cannot_start_is_passed_over(host, spark, second_engine, order):
    second_engine.answer = lambda path, headers, body: (503 if headers[INSIST_HEADER] else 404, b"{}")
    add_replica(host, order, f"127.0.0.1:{free_port()}", second_engine.address)
    assert [host.ask("/health").status for _ in range(4)] == [200] * 4
    assert answered_after_waking(host, spark)


@orders
def test_with_every_replica_in_trouble_the_client_hears_why(host, spark, order):
    add_replica(host, order, f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}")
    spark.settings = replace(spark.settings, replicated=["chat"])
    pauses.save_pauses({"chat": pauses.Pause(time.time(), "Back soon.")})
    assert host.ask(body={}).error() == (503, "model_paused")


def test_a_request_on_which_an_engine_falls_silent_wakes_nothing(host, spark):
    host.converge(timeout_seconds=1)
    spark.engine = rig.Engine(port=spark.port)
    assert host.ask(body={"act": "hang"}).error() == (504, "engine_timeout")
    assert (len(spark.engine.seen), spark.wishes.models()) == (1, [])
