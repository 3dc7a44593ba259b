"""The gate against the lab's stand-in on loopback, for the engines that a scenario cannot make."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Endpoint, NoAnswer
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.gate import find_nonsense, pass_gate
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.grades import find_grades
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.progress import wait_until
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.speed import speed_warnings
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State
from tests.unit.engine.conftest import make_release  # noqa: F401

SERVE = "from vllm.entrypoints.cli.main import main; main()"
TOOLS = {"enable_auto_tool_choice": True, "tool_call_parser": "hermes"}
CAPABLE = {"capable": True}
TOOL_GRADES = {"tool call", "many tools", "tool result"}
EVERYTHING = {"france", "japan", "planet", "long prompt", "prefix cache", "recall in 2048", *TOOL_GRADES}


@pytest.fixture
def engine(request):
    def is_listening(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def start(key="sk-test", fault="", timeout=60, context=2048):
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
            f"--max-model-len={context}",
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


@pytest.fixture
def release(make_release):  # noqa: F811
    return lambda name="m-2", **keys: make_release(name, **{"vllm_args": TOOLS, **keys})


@pytest.fixture
def served(engine, release):
    """A release that has passed the gate on a sound engine, and is the current one."""
    first = release("m-1")
    pass_gate(engine(fault="slow_tokens=0.002"), first, print)
    State([first.id]).save()
    return first


def test_a_sound_engine_passes_every_step(engine, release):
    steps = []
    pass_gate(engine(), release(gate=CAPABLE), steps.append)
    checks = ["first answer", "questions", "long prompt", "prefix cache", "tool call", "many tools", "tool result"]
    assert steps == [f"gate: {check}" for check in (*checks, "warm up")]
    assert set(find_grades(release()).right) == EVERYTHING


def test_a_restart_asks_only_what_may_have_changed(engine, served):
    steps = []
    pass_gate(engine(fault="wrong_parser,bad_cache"), served, steps.append)
    assert steps == ["gate: first answer", "gate: questions", "gate: warm up"]


def test_an_engine_that_sampling_kills_fails_unless_it_has_served_without_a_warm_up(engine, release):
    with pytest.raises(SparkedgeError, match=r"two sampled requests.*waive: \[warm_up\]"):
        pass_gate(engine(fault="die_on_sampling,slow_tokens=0"), release(), print)
    fragile = engine(fault="die_on_sampling,slow_tokens=0")
    pass_gate(fragile, release(gate={"waive": "warm_up"}), print)
    pass_gate(fragile, release(), print)


def test_a_trial_gets_the_whole_gate_and_leaves_no_grades(engine, release, served):
    with pytest.raises(SparkedgeError, match="that it had read before"):
        pass_gate(engine(fault="bad_cache,slow_tokens=0"), served, print, is_trial=True)
    pass_gate(engine(fault="slow_tokens=0"), release(), print, is_trial=True)
    assert find_grades(release()) is None


def test_a_capable_model_that_has_lost_its_grades_must_still_know_something(engine, release):
    State([release().id]).save()
    junk = engine(fault="nonsense,slow_tokens=0")
    pass_gate(junk, release(), print)
    with pytest.raises(SparkedgeError, match="'Paris'"):
        pass_gate(junk, release(gate=CAPABLE), print)


def test_an_engine_that_needs_no_key_fails(engine, release):
    with pytest.raises(SparkedgeError, match="no key got 200"):
        pass_gate(engine(key=""), release(), print)


def test_a_trickle_does_not_outlast_the_deadline(engine, release):
    with pytest.raises(NoAnswer, match="no whole answer within 1 s"):
        pass_gate(engine(fault="slow_tokens=0.5", timeout=1), release(), print)


@pytest.mark.parametrize("context", [32, 140, 300, 20000])
def test_the_questions_fit_any_context(engine, release, context):
    pass_gate(engine(context=context), release(vllm_args={}), print)
    assert ("long prompt" in find_grades(release()).right) == (context > 32)


@pytest.mark.parametrize("phrase", [1, 3, 7])
def test_a_loop_fails_a_first_deployment(engine, release, phrase):
    with pytest.raises(SparkedgeError, match="only repeats itself"):
        pass_gate(engine(fault=f"repeat={phrase},slow_tokens=0"), release(), print)


def test_ignorance_does_not(engine, release):
    ignorant = engine(fault="nonsense,slow_tokens=0")
    pass_gate(ignorant, release(vllm_args={}), print)
    assert (find_grades(release()).right, find_nonsense(ignorant, release())) == ({}, "")


@pytest.mark.parametrize(("fault", "check"), [("nonsense", "questions"), ("nonsense=1000", "long_prompt")])
def test_a_release_is_held_to_what_the_last_one_knew(engine, release, served, fault, check):
    spoilt = engine(fault=f"{fault},slow_tokens=0")
    with pytest.raises(SparkedgeError, match=rf"used to say 'Paris'.*waive: \[{check}\]"):
        pass_gate(spoilt, release(), print)
    pass_gate(spoilt, release(gate={"waive": ["long_prompt", check]}), print)


def test_another_model_under_the_same_name_is_not(engine, release, served):
    other = release()
    other = replace(other, weights=replace(other.weights, model_config={"architectures": ["GPT2LMHeadModel"]}))
    pass_gate(engine(fault="nonsense,decline,slow_tokens=0"), other, print)
    assert (find_grades(other).right, find_grades(other).owed) == ({}, [])


def test_only_plain_nonsense_keeps_down_a_release_that_has_served(engine, release, served):
    unanswerable = release("m-1", gate={"questions": [{"ask": "Who?", "answer": "nobody"}]})
    pass_gate(engine(fault="nonsense=1000,slow_tokens=0"), unanswerable, print)
    with pytest.raises(SparkedgeError, match="used to say"):
        pass_gate(engine(fault="nonsense,slow_tokens=0"), served, print)


@pytest.mark.parametrize(
    ("fault", "unproven"),
    [
        ("reasoning_only", set()),
        ("think=200", set()),
        ("think=200,must_think,chat_only", set()),
        ("think=5000,chat_only", set()),
        ("think=5000,bare_thoughts", set()),
        ("think=5000,must_think", TOOL_GRADES),
    ],
)
def test_a_healthy_thinker_passes(engine, release, served, fault, unproven):
    thinker = engine(fault=f"{fault},slow_tokens=0")
    own = {"ask": "The capital of Japan?", "answer": "Tokyo"}
    pass_gate(thinker, release(gate={**CAPABLE, "questions": own}), print)
    grades = find_grades(release())
    assert (set(grades.right), set(grades.owed)) == (EVERYTHING - unproven, unproven)
    assert find_nonsense(thinker, release()) == ""
    pass_gate(thinker, release(), print)


def test_so_does_one_that_is_too_slow_to_finish_a_thought(engine, release, served):
    pass_gate(engine(fault="think=200,must_think,slow_tokens=0.03", timeout=5), release(vllm_args={}), print)
    assert "france" in find_grades(release()).right


@pytest.mark.parametrize("thoughts", ["think=5000", "think=5000,must_think", "reasoning_only"])
def test_junk_in_the_thoughts_is_no_answer(engine, release, served, thoughts):
    junk = engine(fault=f"{thoughts},nonsense,slow_tokens=0")
    for one in (release(), served):
        with pytest.raises(SparkedgeError, match=r"used to say 'Paris', and now says nothing after \d+ tokens of thi"):
            pass_gate(junk, one, print)
    assert "used to say 'Paris'" in find_nonsense(junk, served)
    assert set(find_grades(served).right) == EVERYTHING


@pytest.mark.parametrize("ways", ["", "must_think,", "must_think,chat_only,"])
def test_the_idle_check_sees_through_a_model_that_always_thought(engine, release, ways):
    pass_gate(engine(fault=f"{ways}think=100,slow_tokens=0"), release(), print)
    assert "used to say" in find_nonsense(engine(fault=f"{ways}think=5000,nonsense,slow_tokens=0"), release())


@pytest.mark.parametrize("fault", ["nonsense", "nonsense,think=5000"])
def test_a_capable_model_is_held_from_its_first_start(engine, release, fault):
    with pytest.raises(SparkedgeError, match=r"is known to say 'Paris'.*waive: \[questions\]"):
        pass_gate(engine(fault=f"{fault},slow_tokens=0"), release(gate=CAPABLE), print)


def test_a_start_that_proves_nothing_erases_no_grade(engine, release, served):
    junk, waived = engine(fault="nonsense,slow_tokens=0"), {"waive": "questions, long_prompt"}
    pass_gate(junk, release("m-1", gate=waived), print)
    assert set(find_grades(served).right) == EVERYTHING

    pass_gate(junk, release(gate=waived, vllm_args={}), print)
    State(["m-2"]).save()
    assert find_nonsense(junk, release()) == ""  # It has shown nothing itself.
    with pytest.raises(SparkedgeError, match="used to say 'Paris'"):
        pass_gate(junk, release("m-3"), print)


def test_the_grades_of_release_0_2_0_still_bind(engine, release):
    old = release("m-1")
    grades = {"earlier_tokens_per_second": 0.0, "format": 1, "right": {"france": 61}, "tokens_per_second": 9.5}
    (old.folder / "gate.json").write_text(json.dumps(grades))
    State([old.id]).save()
    junk = engine(fault="think=5000,nonsense,slow_tokens=0")
    assert "used to say 'Paris'" in find_nonsense(junk, old)
    with pytest.raises(SparkedgeError, match="used to say 'Paris'"):
        pass_gate(junk, release(), print)


@pytest.mark.parametrize(
    ("fault", "check", "complaint"),
    [
        ("wrong_parser", "tool_call", "stayed in its text"),
        ("wrong_parser,think=5000", "tool_call", "stayed in its text"),
        ("wrong_parser,reasoning_only", "tool_call", "stayed in its text"),
        ("greedy_parser,think=50", "tool_call", "neither a call nor an answer"),
        ("refuse_result", "tool_result", "roles must alternate"),
        ("bad_cache", "prefix_cache", "that it had read before"),
        ("bad_cache,think=5000,must_think", "prefix_cache", "that it had read before"),
    ],
)
def test_a_fault_of_the_engine_fails_any_model(engine, release, fault, check, complaint):
    faulty = engine(fault=f"{fault},slow_tokens=0")
    with pytest.raises(SparkedgeError, match=rf"{complaint}.*waive: \[{check}\]"):
        pass_gate(faulty, release(), print)
    pass_gate(faulty, release(gate={"waive": check}), print)


@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("decline", "tool_call"),
        ("decline=39", "many_tools"),
        ("ignore_result", "tool_result"),
        ("lossy_cache", "prefix_cache"),
    ],
)
def test_a_weakness_fails_only_a_model_that_is_known_to_do_better(engine, release, served, fault, check):
    weak = engine(fault=f"{fault},slow_tokens=0")
    complaint = rf"the model should .*waive: \[{check}\]"
    with pytest.raises(SparkedgeError, match=complaint):
        pass_gate(weak, release(), print)
    State([]).save()
    with pytest.raises(SparkedgeError, match=complaint):
        pass_gate(weak, release(gate=CAPABLE), print)
    pass_gate(weak, release(), print)


def test_what_does_not_fit_or_is_turned_off_is_not_asked(engine, release):
    small = release(gate=CAPABLE, vllm_args={**TOOLS, "enable_prefix_caching": False})
    pass_gate(engine(fault="bad_cache", context=200), small, print)
    assert set(find_grades(small).right) == EVERYTHING - {"many tools", "prefix cache", "recall in 2048"}


def test_the_users_question_binds_a_first_deployment(engine, release):
    sound = engine(fault="slow_tokens=0")
    with pytest.raises(SparkedgeError, match="did not say 'Kyoto'"):
        pass_gate(sound, release(gate={"questions": {"ask": "The capital of Japan?", "answer": "Kyoto"}}), print)
    pass_gate(sound, release(gate={"questions": {"ask": "The capital of Japan?", "answer": "tokyo"}}), print)


def test_a_rambler_gets_only_the_tokens_that_it_writes_in_time(engine, release):
    with pytest.raises(SparkedgeError, match=r"no tool call in \d\d tokens.*waive: \[tool_call\]"):
        pass_gate(engine(fault="ramble,slow_tokens=0.03", timeout=10), release(), print)


def test_embeddings_must_tell_like_from_unlike(engine, release):
    embedder, flat = release(task="embed"), engine(fault="nonsense")
    with pytest.raises(SparkedgeError, match="do not tell like from unlike"):
        pass_gate(flat, embedder, print)
    pass_gate(engine(), embedder, print)
    assert "like from unlike" in find_nonsense(flat, embedder)


@pytest.mark.parametrize(("fault", "found"), [("", False), ("nonsense", True), ("repeat", True), ("hang", False)])
def test_the_idle_check(engine, release, served, fault, found):
    idle = engine(fault=fault, timeout=3)
    assert bool(find_nonsense(idle, served)) == found
    assert find_nonsense(idle, release("m-1", gate={"waive": "idle_check"})) == ""


def test_a_fall_in_speed_is_only_a_warning(engine, release, served):
    pass_gate(engine(fault="slow_tokens=0.08"), release(), print)
    (warning,) = speed_warnings(["m-1", "m-2"])
    assert warning.startswith("m has slowed from")
    assert speed_warnings([release(gate={"waive": "speed"}).id]) == []
