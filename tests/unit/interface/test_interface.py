"""Whatever was written for release 0.2.0 still runs, but for the breaks that the changelog announces."""

import json
from pathlib import Path

import pytest

from lab.system import CHECKOUT
from tests.unit.interface.interface import describe

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())
# Each with the words of the changelog that announce it.
BREAKS = {
    "module spark_state > dead_runs": "`spark_state` no longer takes the lock",
    "module spark_state > has_succeeded": "`spark_state` no longer takes the lock",
    "module spark_state > wait": "`spark_state` no longer takes the lock",
    "result of spark_state > locked_by": "`spark_state` no longer takes the lock",
    "profile gpt-oss-20b-tools": "Drop `-tools`",
    "profile nemotron-3-nano-30b-a3b-nvfp4-tools": "Drop `-tools`",
    "profile qwen3.6-27b-fp8-tools": "Drop `-tools`",
    "role edge_nginx > edge_nginx_clients: default": "`edge_nginx_clients: []`",
    "role edge_nginx > edge_nginx_handover_dir: default": "Sheets and backups go to `sparkedge-private/`",
    "role edge_nginx > edge_nginx_usage: default": "Tokens are counted by default",
}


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
    assert sorted(RELEASED.keys() - today.keys() - may_go - BREAKS.keys()) == []


def test_types_defaults_and_choices_stay(today):
    changed = {
        f"{name}: {trait}": (then, today[name].get(trait))
        for name in RELEASED.keys() & today.keys()
        for trait, then in RELEASED[name].items()
        if not still_holds(name, trait, then, today[name].get(trait))
    }
    assert {name: values for name, values in changed.items() if name not in BREAKS} == {}


def test_each_break_is_announced():
    changelog = (CHECKOUT / "CHANGELOG.md").read_text()
    assert [name for name, words in BREAKS.items() if words not in changelog] == []


def test_nothing_that_existed_requires_more(today):
    required = {name for name, traits in today.items() if traits.get("required")}
    new = {name for name in required if not RELEASED.get(name, {}).get("required")}
    assert sorted(name for name in new if name.rpartition(" > ")[0] in RELEASED) == []
