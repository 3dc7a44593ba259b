"""An entry's `gate`, as people type it."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.checks import (
    Checks,
    Question,
    as_checks,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models

QUESTION = {"ask": "Two, and two?", "answer": "4"}


def entry(gate):
    return resolve_models([{"repo": "org/model", "image": "vllm:1", "gate": gate}], {})[0]


@pytest.mark.parametrize(
    "gate",
    [
        {"questions": [QUESTION], "waive": ["speed", "tool_call"]},
        {"Questions": {"Ask": " Two, and two?\n", "answer": "4 "}, "waive": "Tool call, speed, tool-call"},
        '{"questions": [{"ask": "Two, and two?", "answer": "4"}], "waive": ["tool_call", "speed"]}',
    ],
)
def test_every_spelling_is_the_same_and_restarts_nothing(gate):
    assert entry(gate).gate == Checks([Question("Two, and two?", "4")], ["speed", "tool_call"])
    assert Entry.from_wire(entry(gate).to_wire()) == entry(gate)
    assert entry(gate).fingerprint == entry(None).fingerprint


@pytest.mark.parametrize(
    ("typed", "checks"),
    [
        (None, Checks(capable=True)),
        ({"waive": "speed", "capable": None}, Checks(waive=["speed"], capable=True)),
        ({"Capable": "no"}, Checks()),
    ],
)
def test_an_entry_keeps_the_keys_of_its_profile_that_it_leaves_out(typed, checks):
    assert as_checks(typed, "gate", Checks(capable=True)) == checks


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        (False, "Its keys are `questions` and `waive`"),
        ({"capable": "very"}, "gate.capable must be"),
        ({"wave": "speed"}, "Did you mean 'waive'"),
        ({"waive": "toolcall"}, "Did you mean 'tool_call'"),
        ({"waive": "everything"}, "The checks are: questions"),
        ({"questions": "Who?"}, "Its keys are `ask` and `answer`"),
        ({"questions": [{"ask": "Who?"}]}, "needs `ask`, and as `answer`"),
        ({"questions": [{"ask": "Is it?", "answer": False}]}, "Put it in quotes"),
        ({"questions": [QUESTION] * 11}, "Keep 10"),
    ],
)
def test_a_mistake_is_named(gate, message):
    with pytest.raises(SparkedgeError, match=message):
        entry(gate)
