"""What a Spark is to run after a rollback, also where it has been rebuilt."""

import json
import shutil
from dataclasses import asdict

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.history import History, Record
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.status import replica_of
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.choice import (
    from_inventory,
    from_releases,
)


def fleet(serving, stored, parts, rejected=()):
    """As the other Spark reports it. This one has lost what that has stored."""
    report = {
        "models": [asdict(replica_of(serving))],
        "releases": {release.id: asdict(release) for release in stored},
        "rejected": [release.entry.fingerprint for release in rejected],
        "history": History(list(map(Record, parts)), 1).to_wire(),
    }
    for release in stored:
        shutil.rmtree(release.folder)
    return Deployment.from_wire({"other": report, "rebuilt": {"models": []}})


@pytest.mark.parametrize("edge", [{"orders_by_priority": True}, {"counts_tokens": True}])
def test_the_edges_settings_do_not_bring_a_rejected_entry_back(make_release, edge):
    """Release 0.2.0 stored them in the entry."""
    good, bad = make_release("chat-1"), make_release("chat-2", image="vllm:2")
    state = State([good.id], rejected=[bad.id])
    stored = json.loads((bad.folder / "release.json").read_text())
    (bad.folder / "release.json").write_text(json.dumps({**stored, "entry": {**stored["entry"], **edge}}))
    choice = from_inventory([bad.entry], "one", state, Deployment(["one"], {}), update=False)
    assert (choice.entries, choice.rejected) == ([good.entry], [bad])


@pytest.mark.parametrize("rejected_id", ["chat-2", "newcomer-1"])
def test_in_place_of_a_rejected_entry_a_rebuilt_spark_gets_what_the_other_serves(make_release, rejected_id):
    good, bad = make_release("chat-1"), make_release(rejected_id, image="vllm:2")
    found = fleet(good, [good], [{"other": [good.id], "rebuilt": [good.id]}], rejected=[bad])
    choice = from_inventory([bad.entry], "rebuilt", State(), found, update=False)
    assert (choice.entries, choice.pinned["chat"].weights) == ([good.entry], good.weights)


def test_a_spark_that_a_rollback_has_emptied_stays_so(make_release):
    good, bad = make_release("chat-1"), make_release("chat-2", image="vllm:2")
    found = fleet(good, [good], [{"other": [good.id], "rebuilt": []}], rejected=[bad])
    assert from_inventory([bad.entry], "rebuilt", State(), found, update=False).entries == []


@pytest.mark.parametrize("own_id", ["chat-1", "chat-1onanotherport"])
def test_a_rollback_takes_the_earlier_release_from_the_other_spark(make_release, own_id):
    old, new = make_release("chat-1"), make_release("chat-2", image="vllm:2")
    found = fleet(new, [old], [{"other": [new.id], "rebuilt": [new.id]}, {"other": [old.id], "rebuilt": [own_id]}])
    choice = from_releases([own_id], State([new.id]), found, one_model=False)
    assert (choice.entries, choice.rejected) == ([old.entry], [new])


def test_a_release_that_no_spark_has_is_refused_with_a_step_that_loses_nothing(make_release):
    new = make_release("chat-2")
    found = fleet(new, [], [{"other": [new.id], "rebuilt": ["solo-1"]}])
    with pytest.raises(SparkedgeError, match=r"Put solo's earlier entry in the inventory, and run site\.yml"):
        from_releases(["solo-1"], State(), found, one_model=False)
