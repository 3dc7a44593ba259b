"""What preflight decides: ports, rejections, the key, and the edge's back ends."""

import pytest

from ansible_collections.sparkedge.inference.plugins.filter.backends import FilterModule
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.wire import digest
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.key import clean_key
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.ports import assign_ports
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.rejections import skip_rejected

merge_backends = FilterModule().filters()["backends"]


def entries(**ports):
    return [Entry(name, port=port) for name, port in ports.items()]


def test_a_model_keeps_its_port_and_a_newcomer_takes_a_freed_one():
    assert assign_ports(entries(new=None, kept=None), {"gone": 8000, "kept": 8001}, set()) == {
        "new": 8000,
        "kept": 8001,
    }


@pytest.mark.parametrize("wanted", [{"a": None, "b": 8000}, {"a": 8001, "b": 8000}], ids=["taken", "swapped"])
def test_no_model_is_started_on_the_port_of_one_that_stays(wanted):
    with pytest.raises(SparkedgeError, match="b asks for port 8000, which a has now"):
        assign_ports(entries(**wanted), {"a": 8000, "b": 8001}, set())


@pytest.mark.parametrize(
    ("wanted", "busy", "cause"),
    [
        ({"a": None}, {8000}, "another program .* holds 8000"),
        ({"a": None}, {18000}, "holds 18000"),
        ({"a": 8000, "b": 18000}, set(), "another model holds 18000"),
        ({"a": 60000}, set(), "up to 55535"),
    ],
)
def test_a_port_that_cannot_be_had_is_named(wanted, busy, cause):
    with pytest.raises(SparkedgeError, match=cause):
        assign_ports(entries(**wanted), {}, busy)


def test_a_rejected_entry_gives_way_to_the_current_one():
    good, bad, edited = (Entry("a", image=image) for image in ("1", "2", "3"))
    assert skip_rejected([bad], {"a": good}, {bad.fingerprint}) == ([good], ["a"])
    assert skip_rejected([edited], {"a": good}, {bad.fingerprint}) == ([edited], [])


@pytest.mark.parametrize(
    "prose", [{"published_speed": {"note": "reworded"}}, {"profile": "renamed"}, {"checkpoint_gib": 2}]
)
def test_prose_does_not_bring_a_rejected_entry_back(prose):
    good, bad = Entry("a", image="1"), Entry("a", image="2")
    assert skip_rejected([Entry("a", image="2", **prose)], {"a": good}, {bad.fingerprint}) == ([good], ["a"])


def test_a_fingerprint_leaves_out_keys_at_their_default():
    """So this value, which stored rejections are matched by, stays when an entry gains a key."""
    assert Entry("a", image="1", revision="main", env={}).fingerprint == digest({"name": "a", "image": "1"})


def test_a_rejected_newcomer_replaces_nobody():
    old, new = Entry("old"), Entry("new")
    assert skip_rejected([new], {"old": old}, {new.fingerprint}) == ([old], ["new"])


@pytest.mark.parametrize(("typed", "key"), [("sk-ab$cd", "sk-ab$cd"), ("$abcd", "$abcd"), ("sk-ab\n", "sk-ab")])
def test_an_awkward_key_is_kept_exactly(typed, key):
    """docker/compose#11058."""
    assert clean_key(typed, "the key") == key


@pytest.mark.parametrize("typed", ["sk-ab #cd", "sk-a'b", "sk-a\\b", "sk-é"])
def test_an_impossible_key_is_refused_and_not_shown(typed):
    with pytest.raises(SparkedgeError, match="the key has") as refusal:
        clean_key(typed, "the key")
    assert typed not in str(refusal.value)


def test_the_key_changes_on_all_hosts_or_none():
    fleet = Deployment.from_wire({"one": {"key_digest": "old"}, "fresh": {"key_digest": None}})
    fleet.check_key("old", False, ["one"])
    fleet.check_key("new", False, [])
    with pytest.raises(SparkedgeError, match="leaves out one"):
        fleet.check_key("new", False, ["one"])


def test_no_key_is_generated_while_a_spark_is_silent():
    with pytest.raises(SparkedgeError, match="away did not answer"):
        Deployment.from_wire({"fresh": {"key_digest": None}, "away": {}}).check_key("new", True, ["away"])


def test_a_new_replica_takes_the_first_hosts_commit():
    one, two = ({"pins": {"m@main": {"commit": commit, "model_config": {}, "checkpoint_gib": 1}}} for commit in "12")
    assert (
        Deployment.from_wire({"fresh": {"pins": {}}, "one": one, "two": two, "away": {}}).pins["m@main"].commit == "1"
    )


def test_replicas_are_merged_and_followers_left_out():
    def spark(address, rank=0, names=("chat", "org/model")):
        model = {"name": "chat", "served_names": list(names), "task": "generate", "rank": rank, "ports": [1, 2]}
        return {"address": address, "models": [model]}

    (backend,) = merge_backends(
        {"x": spark("a"), "y": spark("b", names=["chat", "org/other"]), "z": spark("c", rank=1)}
    )
    assert backend["servers"] == ["a:1", "a:2", "b:1", "b:2"]
    assert backend["served_names"] == ["chat"]
