"""Keys that the edge makes, that expire, and that must not starve each other."""

import json
import re
import shutil
import time
from contextlib import ExitStack

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients.handover import sheets
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from lab.system import free_port, wait_for
from tests.integration.edge.rig import CHAT, DOMAIN, ENGINE_KEY

ALICE = {"name": "alice", "key": "sk-Alice-0123456789"}
BOB = {"name": "bob", "key": "sk-Bob-012345678901"}


def key_of(host, name):
    return re.search(r"Key: +(.*)", sheets(host.layout, [name])[name])[1]


def test_a_key_is_made_once_and_a_name_that_comes_back_gets_another(host):
    result = host.converge(clients=[{"name": "bob"}, {"name": "eve"}])
    key = key_of(host, "bob")
    assert re.fullmatch("sk-[0-9a-f]{64}", key) and key != key_of(host, "eve") and key not in str(result)
    assert not host.converge(clients=[{"name": "bob"}, {"name": "eve"}])["changed"]
    host.engine.key = "sk-rotated-0123456789"
    host.values["engine_key"] = host.engine.key
    host.converge(clients=[{"name": "bob", "max_streams": 2}])
    assert host.ask(body={}, key=key).status == 200
    host.converge(clients=[ALICE])
    host.converge(clients=[{"name": "bob"}])
    assert host.ask(body={}, key=key).status == 401


def test_keys_alone_change_no_other_setting_and_ask_no_engine(host):
    with pytest.raises(SparkedgeError, match=r"Run site\.yml first"):
        host.converge(keys_only=True)
    host.converge(clients=[ALICE, BOB], extra_routes="/tokenize", tls="local", certificate="", certificate_key="")
    assert not host.converge(keys_only=True, clients=[ALICE, BOB])["changed"]
    asked = len(host.engine.seen)
    clients = [{**ALICE, "models": "chat"}, {"name": "eve"}]
    result = host.converge(keys_only=True, clients=clients, domain="other.test", backends=[], engine_key="")
    assert result["clients"] == {"added": ["eve"], "changed": ["alice"], "revoked": ["bob"]}
    assert len(host.engine.seen) == asked
    keys = ALICE["key"], key_of(host, "eve"), BOB["key"]
    assert [host.ask("/tokenize", {}, key=key).status for key in keys] == [200, 200, 401]


def test_a_sheet_has_all_that_its_owner_needs_and_nothing_of_others(host):
    bob = {**BOB, "expires": "2099-01-31", "requests_per_minute": 1200, "priority": "low"}
    host.converge(clients=[ALICE, bob], tls="local", certificate="", certificate_key="")
    sheet = sheets(host.layout, ["bob"])["bob"]
    wanted = [f"https://{DOMAIN}:{host.https}/v1", BOB["key"], "1,200 requests a minute", "2099-01-31 00:00 UTC"]
    wanted += ["OpenAI SDK", "Anthropic SDK", "Codex", "opencode", "aider --model openai/chat", "Open WebUI"]
    assert [text for text in [*wanted, host.layout.authority.read_text()] if text not in sheet] == []
    assert [text for text in (ALICE["key"], ENGINE_KEY, "PRIVATE") if text in sheet] == []
    assert json.loads(re.search(r"(?ms)^\{.*?^\}", sheet)[0])["model"] == "sparkedge/chat"
    with pytest.raises(SparkedgeError, match="Did you mean 'alice'"):
        sheets(host.layout, ["alcie"])


def test_a_key_expires_at_its_time_with_no_run(host):
    def at(seconds):
        return time.strftime("%FT%TZ", time.gmtime(seconds))

    now = int(time.time())
    offsets = [sign * 10**power for power in range(4, 9) for sign in (-1, 1)]
    others = [{"name": f"k{each}", "key": f"sk-0123456789{each:+}", "expires": at(now + each)} for each in offsets]
    host.converge(clients=others)
    assert [host.ask(body={}, key=each["key"]).status for each in others] == [401, 200] * 5

    moment = int(time.time()) + 5
    clients = [{**BOB, "expires": at(moment)}, ALICE]
    host.converge(clients=clients)
    while (asked := time.time()) and (reply := host.ask(body={}, key=BOB["key"])).status == 200:
        assert asked < moment
        time.sleep(0.1)
    assert time.time() >= moment and reply.error() == (401, "key_expired")
    assert not host.converge(clients=clients)["changed"]


def test_no_client_raises_its_own_priority(host):
    claim = {"x-vllm-priority": "-100"}
    clients = [ALICE, {**BOB, "priority": "Low"}, {"name": "boss", "key": ENGINE_KEY, "priority": "high"}]
    assert host.converge(clients=clients)["warnings"] == []
    for client, rank in zip(clients, ("0", "1", "-1")):
        headers = host.ask(body={}, key=client["key"], headers=claim).json()["headers"]
        assert [value for name, value in headers.items() if name.lower() in claim] == [rank]


def test_affinity_keeps_a_client_on_one_replica_and_fails_over(host, second_engine):
    clients = [{"name": f"user{number}", "key": f"sk-0123456789-key-{number}"} for number in range(24)]
    servers = [host.engine.address, f"127.0.0.1:{free_port()}", second_engine.address, f"127.0.0.1:{free_port()}"]
    host.converge(backends=[{"name": "chat", "servers": servers}], clients=clients, replica_affinity=True)

    def engines_of(client):
        return {host.ask(body={}, key=client["key"]).json()["engine"] for _ in range(3)}

    homes = [engines_of(client) for client in clients]
    assert {*map(frozenset, homes)} == {frozenset([host.engine.port]), frozenset([second_engine.port])}
    second_engine.stop()
    time.sleep(3.5)  # The pooled connections end, as they would with a real exit.
    assert all(engines_of(client) == {host.engine.port} for client in clients)


@pytest.mark.parametrize(
    "framing", [{"Content-Length": 40_000_000}, {"Content-Length": None, "Transfer-Encoding": "chunked"}], ids=str
)
def test_one_key_cannot_fill_the_disk_with_stalled_uploads(host, monkeypatch, framing):
    usage = shutil.disk_usage(host.root)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=150 * 2**20))
    host.converge(clients=[ALICE, BOB])
    large = {"prompt": "x" * 11_000_000}
    with ExitStack() as stalled:
        headers = {"Host": DOMAIN, "Authorization": f"Bearer {BOB['key']}", "Expect": "100-continue", **framing}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
        wire = stalled.enter_context(host.connect())
        wire.sendall(f"POST {CHAT} HTTP/1.1\r\n{lines}\r\n".encode())
        assert wire.recv(12) == b"HTTP/1.1 100"
        assert host.ask(method="POST", key=BOB["key"], headers={"Content-Length": 40_000_000}).status == 429
        assert host.ask(body=large, key=ALICE["key"]).status == 200
        assert host.ask(body={"prompt": "x" * 200_000}, key=BOB["key"]).status == 200
    wait_for(lambda: host.ask(body=large, key=BOB["key"]).status == 200)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=200 * 2**20))
    assert not host.converge(clients=[ALICE, BOB])["changed"]
