"""Seeded walks of runs over simulated hosts, and the routes of some changes that they do not make."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.change import Change
from tests.simulation.inventory import Model, replica_of
from tests.simulation.world import FAULTS, OPERATIONS, walk

WALKS, BATCHES = 2000, 4
STEPS = ("Expand", "Switch", "Prove", "Contract", "SwitchBack", "Look")


@pytest.mark.parametrize("batch", range(BATCHES))
def test_the_promise_holds_after_every_step(batch):
    seen = walk(range(batch, WALKS, BATCHES))
    assert all(seen[outcome] > 20 for outcome in ("ended", "undone", "not undone", "killed", "refused", "keys applied"))
    assert [(step, fault) for step in STEPS for fault in (*FAULTS, "killed") if not seen[f"{step} {fault}"]] == []
    assert seen["refused"] < WALKS / BATCHES * OPERATIONS / 5


@pytest.mark.parametrize("seed", [3299, 12485], ids=["an alias", "an alias of a paused model"])
def test_a_spark_that_cannot_go_back_costs_no_name_its_answers(seed):
    assert walk([seed])["not undone"]


@pytest.mark.parametrize("seed", [19272, 26703, 66004, 95490])
def test_the_way_back_from_a_key_change_that_was_cut_off_has_no_unannounced_gap(seed):
    assert walk([seed])["killed"]


@pytest.mark.parametrize("seed", [26914, 36949])
def test_a_spark_whose_model_is_paused_goes_back_last(seed):
    assert walk([seed])["pause"]


def with_adapters(**models):
    replicas = [
        {**vars(replica_of(Model(name, port=8000 + at))), "adapters": own}
        for at, (name, own) in enumerate(models.items())
    ]
    return Deployment.from_wire({"spark": {"address": "spark", "models": replicas}})


def test_an_adapter_has_no_route_to_an_engine_that_lacks_it():
    """Such an engine would answer with its own model."""
    old = with_adapters(a=["stays", "goes"], b=[])
    assert [route.adapters for route in Change(old, with_adapters(a=["stays", "comes"], b=[])).expansion()] == [
        ["stays"],
        [],
    ]
    with pytest.raises(SparkedgeError, match="First take the adapter away"):
        Change(old, with_adapters(a=["stays"], b=["goes"])).expansion()


@pytest.mark.parametrize(
    ("states", "in_run", "gaps"),
    [
        (("serving", "serving"), ["one"], []),
        (("serving", "paused"), ["one"], ["a"]),
        (("serving", "given_up"), ["one"], ["a"]),
        (("given_up", "serving"), ["two"], ["a"]),
        (("serving", "down"), ["one", "two"], []),
        (("paused", "paused"), [], []),
    ],
)
def test_a_replica_that_does_not_serve_fills_no_gap(states, in_run, gaps):
    replica = vars(replica_of(Model("a", port=8000)))
    found = Deployment.from_wire(
        {
            host: {"address": host, "models": [{**replica, "state": state, "is_paused": state == "paused"}]}
            for host, state in zip(("one", "two"), states)
        }
    )
    assert Change(found, found, {host: ["a"] for host in in_run}).gaps() == gaps


def test_a_spark_stays_where_its_return_would_count_on_one_that_is_stuck():
    """The second is to take a model back before the first restarts it."""

    def serving(**models):
        return Deployment.from_wire(
            {
                host: {"address": host, "models": [vars(replica_of(Model(name, port=ports[name]))) for name in names]}
                for host, names in models.items()
            }
        )

    ports = {"a": 8000, "b": 8001}
    change = Change(serving(one="ab", two="ab"), serving(one="ab", two="b"), {"one": ["a"]})
    assert change.gaps() == []
    assert [change.needs_to_stay("one", stuck) for stuck in ([], ["two"])] == [False, True]
