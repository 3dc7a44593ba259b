"""The edge while the Sparks go from one deployment to another."""

import json

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.integration.edge.rig import ENGINE_KEY

NEW_KEY, THIRD_KEY = "sk-new-$0123456789abcdef", "sk-third-0123456789abcdef"
BOB = {"name": "bob", "key": "sk-Bob-012345678901"}


def route(name, engine, *names, **more):
    return {"name": name, "served_names": names or [name], "servers": [engine.address] if engine else [], **more}


@pytest.mark.parametrize("padding", [0, 300_000], ids=["in memory", "in a file"])
def test_engines_with_different_keys_serve_side_by_side(host, second_engine, padding):
    second_engine.key = THIRD_KEY
    replicas = [{"name": "chat", "servers": [host.engine.address, second_engine.address]}]
    host.converge(backends=replicas, other_engine_keys=[NEW_KEY, THIRD_KEY], phase="expand")
    body = {"model": "chat", "padding": "x" * padding}
    replies = [host.ask(body=body, key=key) for key in (ENGINE_KEY, NEW_KEY) * 3]
    assert [reply.status for reply in replies] == [200] * 6
    assert {reply.json()["engine"] for reply in replies} == {host.engine.port, second_engine.port}
    assert {reply.json()["size"] for reply in replies} == {len(json.dumps(body))}
    assert host.ask(body=body, key="sk-wrong").error() == (401, "invalid_api_key")


def test_a_request_goes_to_another_engine_if_its_own_closes_between_two_keys(host, second_engine):
    def refuse_and_close(*_):
        second_engine.stop()
        return 401, b"{}"

    second_engine.answer = refuse_and_close
    replicas = [{"name": "chat", "servers": [second_engine.address, host.engine.address]}]
    host.converge(backends=replicas, other_engine_keys=[NEW_KEY], phase="expand")
    assert [host.ask(body={}).status for _ in range(2)] == [200, 200]
    assert len(second_engine.seen) == 1


def test_no_client_is_blamed_for_an_engine_that_takes_no_key_or_dies(host):
    host.engine.key = NEW_KEY
    host.converge(other_engine_keys=[NEW_KEY], phase="expand")
    assert host.ask(body={"act": "die"}).error() == (503, "engine_unavailable")
    assert len(host.engine.seen) == 1
    host.engine.key = THIRD_KEY
    assert host.ask(body={}).error() == (503, "engine_unavailable")
    host.engine.answer = lambda *_: (400, b'"the engine\'s own words"')
    assert host.ask(body={}).json() == "the engine's own words"


def test_a_silent_engine_gives_504_while_the_key_changes(host):
    host.converge(other_engine_keys=[NEW_KEY], phase="expand", timeout_seconds=1)
    assert host.ask(body={"act": "hang"}).error() == (504, "engine_timeout")
    host.engine.stop()
    assert host.ask(body={}).error() == (503, "engine_unavailable")


def test_the_edge_knows_the_names_of_an_engine_that_takes_any(host):
    host.converge(backends=[route("chat", host.engine, "chat", "org/repo", takes_any_name=True, max_model_len=4096)])
    assert host.ask(body={"model": "nobody"}).error() == (404, "model_not_found")
    assert [(one["id"], one["max_model_len"]) for one in host.ask("/v1/models").json()["data"]] == [
        ("chat", 4096),
        ("org/repo", 4096),
    ]
    assert [host.ask(f"/v1/models/{name}").json()["id"] for name in ("org/repo", "org%2Frepo")] == ["org/repo"] * 2
    assert host.ask("/v1/models/nobody").error() == (404, "model_not_found")
    assert host.ask("/v1/models/chat", key="").status == 401


def test_a_model_that_has_given_its_port_away_is_unavailable(host):
    leaving = [route("chat", None), route("chat", host.engine, "default")]
    host.converge(backends=leaving, phase="expand")
    assert [host.ask(body={"model": name}).status for name in ("chat", "default")] == [503, 200]
    with pytest.raises(SparkedgeError, match="needs servers"):
        host.converge(backends=leaving)


def test_a_limited_key_keeps_its_model_through_a_rename_and_its_rollback(host, second_engine):
    def converge(limit, *names, **options):
        backends = [*(route(name, host.engine) for name in names), route("other", second_engine)]
        return host.converge(backends=backends, clients=[{**BOB, "models": [limit]}], **options)

    def usable():
        return [model["id"] for model in host.ask("/v1/models", key=BOB["key"]).json()["data"]]

    converge("old", "old")
    converge("new", "old", phase="expand")
    assert usable() == ["old"]
    converge("new", "new")
    assert usable() == ["new"]
    converge("new", "new", phase="expand", is_rollback=True)
    assert "not served now" in str(converge("new", "old", is_rollback=True)["warnings"])
    assert usable() == ["old"]
    assert not converge("new", "old")["changed"]
    assert not converge("new", "old", keys_only=True)["changed"]
    with pytest.raises(SparkedgeError, match="is not served"):
        converge("mistyped", "old")
    converge("other", "old")
    assert usable() == ["other"]


def test_a_model_that_was_taken_from_a_key_does_not_return_with_a_later_change(host, second_engine):
    backends = [route("chat", host.engine), route("secret", second_engine)]
    host.converge(backends=backends, clients=[{**BOB, "models": ["chat", "secret"]}])
    for options in ({}, {"phase": "expand"}, {"phase": "undo"}, {"phase": "expand", "is_rollback": True}):
        host.converge(backends=backends, clients=[{**BOB, "models": ["chat"]}], **options)
        assert host.ask(body={"model": "secret"}, key=BOB["key"]).status == 404


def test_the_status_asks_every_name(host):
    host.converge(backends=[route("chat", host.engine, "chat", "default")], deployment="0123abcd")
    assert (status(host.layout)["serving"], status(host.layout)["deployment"]) == (True, "0123abcd")
    host.engine.answer = lambda path, headers, body: (404 if b"default" in body else 200, b"{}")
    found = status(host.layout)
    assert not found["serving"]
    assert [problem.split()[0] for problem in found["problems"]] == ["default"]


@pytest.mark.parametrize(
    ("before", "disabled"),
    [(["a", "b", "off"], ["off"]), (["a", "b"], ["off"]), (["a", "b", "off"], [])],
    ids=["disabled", "disabled and new to the key", "rolled back"],
)
@pytest.mark.parametrize("steps", [[{"keys_only": True}], [{"phase": "expand"}, {}]], ids=["keys", "site"])
def test_a_model_that_is_not_served_keeps_no_other_on_a_key(host, before, disabled, steps):
    host.values.update(backends=[route("a", host.engine), route("b", host.engine)], disabled_models=disabled)
    host.converge(clients=[{**BOB, "models": before}], is_rollback=not disabled)
    for step in steps:
        host.converge(clients=[{**BOB, "models": ["a", "off"]}], **step)
    assert [host.ask(body={"model": name}, key=BOB["key"]).status for name in "ab"] == [200, 404]
