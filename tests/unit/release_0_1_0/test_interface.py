"""Whatever was written for release 0.1.0 still runs: today's interface holds all of that release's."""

import json
from pathlib import Path

import pytest

from tests.unit.release_0_1_0.interface import describe

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


@pytest.fixture(scope="module")
def today():
    return describe()


def still_holds(name, trait, then, now):
    if trait in ("choices", "aliases"):
        return set(then) <= set(now or ()) or (trait, now) == ("choices", None)
    if trait in ("type", "elements") and not name.startswith("result"):
        return now in (then, "raw") or (trait, now) == ("elements", None)  # an option may come to accept more
    return trait == "required" or now == then


def test_nothing_is_gone(today):
    may_go = {name for name in RELEASED if name.startswith("entry point") and " > " in name}  # no longer required
    assert sorted(RELEASED.keys() - today.keys() - may_go) == []


def test_types_defaults_and_choices_stay(today):
    changed = {
        f"{name}: {trait}": (then, today[name].get(trait))
        for name in RELEASED.keys() & today.keys()
        for trait, then in RELEASED[name].items()
        if not still_holds(name, trait, then, today[name].get(trait))
    }
    assert changed == {}


def test_nothing_that_existed_requires_more(today):
    required = {name for name, traits in today.items() if traits.get("required")}
    new = {name for name in required if not RELEASED.get(name, {}).get("required")}
    assert sorted(name for name in new if name.rpartition(" > ")[0] in RELEASED) == []
