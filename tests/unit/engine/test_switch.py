from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import switch
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import (
    FOLLOWING,
    SERVING,
    STARTING,
    Engine,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import Group, load_release
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State, Target, load_state
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.switch import Plan
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.system_host import SystemHost
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.way_back import (
    begin_probation,
    is_on_probation,
    rollback_target,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.requests import describe_rollback


def serving(release, port=8000, key="key", stage=SERVING):
    return Engine(release.name, port, release.id, key, stage)


def plan(target, engines, key):
    return switch.plan(target, {engine: load_release(engine.release) for engine in engines}, key)


def test_other_public_names_need_no_step(make_release):
    chat = make_release("chat-1")
    renamed = chat.with_entry(replace(chat.entry, served_names=["chat", "default"]))
    assert renamed.id != chat.id
    assert plan([renamed], [serving(chat)], "key") == Plan([], [])


def test_no_gap_is_promised_only_while_the_others_have_not_grown(make_release):
    running = [serving(make_release(f"{name}-1", 20), port) for port, name in enumerate("abc", 8000)]
    target = [make_release("a-2", 20), make_release("b-2", 25), make_release("c-2", 30)]
    assert plan(target, running, "key").interrupted(["a", "b", "c"]) == ["c"]
    assert plan(target[1:], running, "key").interrupted(["c"]) == ["b"]


def test_an_unchanged_deployment_needs_no_step(make_release):
    chat = make_release("chat-1")
    assert plan([chat], [serving(chat, port=18000)], "key") == Plan([], [])


def test_a_new_key_replaces_the_engine(make_release):
    chat = make_release("chat-1")
    assert plan([chat], [serving(chat)], "new key") == Plan([], [(chat, serving(chat))])


def test_removed_unproven_and_doubled_engines_stop(make_release):
    old, new, gone = make_release("chat-1"), make_release("chat-2"), make_release("gone-1")
    strays = [serving(new, 18000), serving(gone, 8001), serving(old, 8002, stage=STARTING)]
    assert plan([old], [*strays, serving(old)], "key") == Plan(strays, [])


def test_a_model_that_shrinks_goes_before_one_that_grows(make_release):
    running = [serving(make_release("a-1", 20)), serving(make_release("b-1", 70), 8001)]
    target = [make_release("a-2", 60), make_release("b-2", 30)]
    assert [release.id for release, _ in plan(target, running, "key").starts] == ["b-2", "a-2"]


def test_a_rank_above_0_is_left_to_its_leader(make_release):
    old, new = (make_release(name, group=Group(name, 1, ["a", "b"], ["eth1"])) for name in ("big-1", "big-2"))
    assert plan([new], [serving(old, stage=FOLLOWING)], "key") == Plan([], [])


def test_one_model_goes_back_and_the_others_stay(make_release, settings):
    state = State()
    for releases in (["a-1", "b-1"], ["a-2", "b-1"], ["a-2", "b-2"]):
        state.advance(Target([make_release(name, port=8000 + (name[0] == "b")).id for name in releases]))
    assert rollback_target(SystemHost(settings), state, "a") == Target(["a-1", "b-2"], [], ["a-2"])


def test_a_rollback_says_what_it_left_and_what_it_returned_to(make_release):
    state = State()
    state.advance(Target([make_release("a-2", image="vllm:2").id, make_release("b-1").id, make_release("c-1").id]))
    state.advance(Target([make_release("a-1").id, "b-1"]))
    assert list(describe_rollback(state)) == [
        "a left a-2 (org/model at c0ffee, on vllm:2).",
        "a returned to a-1 (org/model at c0ffee, on vllm:1).",
        "a: the two differ in image.",
        "c left c-1 (org/model at c0ffee, on vllm:1), and is no longer served.",
    ]


def test_the_first_deployment_has_nothing_to_roll_back_to(make_release, settings):
    state = State()
    state.advance(Target([make_release("a-1").id]))
    with pytest.raises(SparkedgeError, match="no earlier release"):
        rollback_target(SystemHost(settings), state, "a")


def test_a_rollback_does_not_take_a_neighbours_port(make_release, settings):
    state = State()
    for ports in ({"a-1": 8000}, {"c-1": 8000}, {"c-1": 8000, "a-2": 8001}):
        state.advance(Target([make_release(name, port=port).id for name, port in ports.items()]))
    with pytest.raises(SparkedgeError, match="c and a would both have port 8000"):
        rollback_target(SystemHost(settings), state, "a")


def test_a_release_that_a_rollback_brings_back_is_not_on_probation(make_release, settings):
    host, old, new = SystemHost(settings), make_release("a-1"), make_release("a-2")
    begin_probation(host, State([old.id]), Target([new.id]))
    assert (is_on_probation(host, old), is_on_probation(host, new)) == (False, True)
    begin_probation(host, State([new.id]), Target([old.id], rejected=[new.id]))
    assert not is_on_probation(host, old)


@pytest.mark.parametrize("text", [None, "", "[]", '{"format": 1, "junk": 1}'])
def test_the_engines_that_passed_the_gate_stand_for_a_lost_state(make_release, tmp_path, text):
    if text is not None:
        (tmp_path / "state.json").write_text(text)
    serving(make_release("a-1")).saved()
    serving(make_release("b-1"), 8001, stage=STARTING).saved()
    assert load_state().current == ["a-1"]


def test_restarts_are_spaced_and_bounded(settings):
    first_allowed = [next((s for s in range(1000) if settings.may_restart(failures, s)), None) for failures in range(5)]
    assert first_allowed == [0, 30, 60, 120, None]


def test_a_state_of_a_later_format_is_refused(make_release, tmp_path):
    (tmp_path / "state.json").write_text('{"format": 2}')
    with pytest.raises(SparkedgeError, match="has format 2"):
        load_state()
