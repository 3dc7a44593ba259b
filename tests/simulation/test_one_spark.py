"""The real switch and supervisor on one simulated Spark."""

from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.simulation.spark import SETTINGS, SimulatedSpark, make_release

OLD, NEW = make_release("chat-1", budget_gib=40), make_release("chat-2", budget_gib=40)
HOUR = 3600


@pytest.fixture
def spark():
    spark = SimulatedSpark()
    spark.deploy(OLD)
    return spark


def serving(spark):
    return sorted(engine.release for engine in spark.serving())


def watch(spark):
    """What serves after each step."""
    seen = []
    spark.observe = lambda: seen.append(serving(spark))
    return seen


@pytest.mark.parametrize(
    ("memory_gib", "steps"),
    [(80, [["chat-1", "chat-2"], ["chat-2"]]), (79, [[], ["chat-2"]])],
    ids=["room for both", "no room after all"],
)
def test_a_switch_has_no_gap_where_both_fit_and_cuts_no_request(spark, memory_gib, steps):
    spark.memory_gib, seen = memory_gib, watch(spark)
    spark.request("chat", seconds=25)
    spark.deploy(NEW, gapless=["chat"])
    assert seen == steps


@pytest.mark.parametrize("gapless", [[], ["chat"]])
def test_a_failed_gate_leaves_the_old_release_state_and_key(spark, gapless):
    spark.spoilt.add(NEW.id)
    before = spark.state()
    with pytest.raises(SparkedgeError, match="The last good deployment is serving: chat-1"):
        spark.deploy(NEW, gapless=gapless, key="new")
    assert (serving(spark), spark.state(), spark.key(), spark.incidents) == ([OLD.id], before, "key", ["rollback"])


def test_nothing_stops_for_a_release_that_lacks_its_weights(spark):
    spark.incomplete.add(NEW.id)
    seen = watch(spark)
    with pytest.raises(SparkedgeError, match="No engine was stopped"):
        spark.deploy(NEW)
    assert seen == []


def test_restarts_are_spaced_and_end_until_the_next_run(spark):
    spark.clock.sleep(HOUR)
    spark.spoilt.add(OLD.id)
    spark.crash("chat")
    spark.supervise(seconds=25)
    assert len(spark.starts) == 1
    spark.supervise(HOUR)
    spark.reboot()
    spark.supervise(HOUR)
    assert (len(spark.starts), spark.incidents) == (4, ["crash"] * 3 + ["given_up"])
    spark.spoilt.clear()
    spark.deploy(OLD)
    assert (serving(spark), spark.state().failures) == ([OLD.id], {})


def test_rare_crashes_never_use_up_the_restarts(spark):
    for _ in range(2 * SETTINGS.restart_limit):
        spark.crash("chat")
        spark.supervise(seconds=700)
    assert serving(spark) == [OLD.id]


@pytest.mark.parametrize(("age", "then"), [(0, [OLD.id]), (HOUR, [])], ids=["new", "proven"])
def test_only_a_new_release_gives_way_to_the_one_before_it(spark, age, then):
    spark.deploy(NEW)
    spark.clock.sleep(age)
    spark.spoilt.add(NEW.id)
    spark.crash("chat")
    spark.supervise(seconds=600)
    assert (serving(spark), spark.state().rejected) == (then, [NEW.id] * len(then))


def test_a_pause_outlasts_a_reboot_and_a_change(spark):
    spark.pauses.add("chat")
    spark.supervise()
    assert serving(spark) == []
    spark.deploy(NEW)
    spark.reboot()
    spark.supervise(seconds=60)
    assert serving(spark) == []
    spark.pauses.clear()
    spark.supervise()
    assert serving(spark) == [NEW.id]


@pytest.fixture
def sleepers():
    """Three models in room for two."""
    spark = SimulatedSpark()
    keys = {"budget_gib": 50, "on_demand": True, "idle_minutes": 10}
    spark.deploy(*(make_release(f"{name}-1", port, **keys) for port, name in enumerate("abc", 8000)))
    return spark


def wake(spark, model, seconds=0):
    spark.wishes.add(model)
    spark.supervise(seconds)


def test_on_demand_models_pass_their_gate_and_then_sleep_until_wanted(sleepers):
    sleepers.supervise(seconds=60)
    assert (sleepers.starts, serving(sleepers)) == (["a-1", "b-1", "c-1"], [])
    wake(sleepers, "b", seconds=500)
    assert serving(sleepers) == ["b-1"]
    sleepers.supervise(seconds=200)
    assert serving(sleepers) == []


def test_the_least_recently_used_makes_way_once_its_stream_has_ended(sleepers):
    wake(sleepers, "a")
    wake(sleepers, "b", seconds=60)
    sleepers.request("a", seconds=10 * SETTINGS.drain_seconds)
    sleepers.used_at.update(a=sleepers.clock.now - 1, b=sleepers.clock.now)
    wake(sleepers, "c", seconds=5 * SETTINGS.drain_seconds)
    assert serving(sleepers) == ["b-1"]
    sleepers.supervise(seconds=6 * SETTINGS.drain_seconds)
    assert serving(sleepers) == ["b-1", "c-1"]


def test_one_that_has_just_started_gets_its_turn(sleepers):
    sleepers.settings = replace(SETTINGS, budgets_gib=50)
    wake(sleepers, "a")
    wake(sleepers, "b", seconds=10)
    assert serving(sleepers) == ["a-1"]
    sleepers.supervise(seconds=30)
    assert serving(sleepers) == ["b-1"]


def test_one_that_cannot_start_holds_no_other_up(sleepers):
    sleepers.spoilt.add("a-1")
    sleepers.wishes.add("a")
    wake(sleepers, "b", seconds=25)
    assert serving(sleepers) == ["b-1"]


def test_a_start_that_the_host_did_not_survive_counts_as_failed(spark):
    def freeze():
        raise SystemExit

    spark.clock.sleep(HOUR)
    spark.observe = freeze
    for _ in range(SETTINGS.restart_limit + 1):
        spark.reboot()
        with pytest.raises(SystemExit):
            spark.supervise(HOUR)
    spark.reboot()
    spark.supervise(HOUR)
    assert serving(spark) == []


def test_a_removed_model_comes_back_if_its_replacement_fails(spark):
    spark.spoilt.add("other-1")
    with pytest.raises(SparkedgeError):
        spark.deploy(make_release("other-1", 8001))
    assert (serving(spark), spark.starts) == ([OLD.id], [OLD.id, "other-1", OLD.id])
