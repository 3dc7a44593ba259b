"""The real trials and supervisor on one simulated Spark."""

from contextlib import nullcontext

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.tune.trials import Trial, run_trials
from tests.simulation.spark import SimulatedSpark, make_release

BEFORE, NOW = make_release("chat-0", budget_gib=40), make_release("chat-1", budget_gib=40)
BUDGETS = {"chat-2+trial": 70, "chat-3+trial": 40, "chat-4+trial": 70}
TRIALS = [Trial("now", NOW.id, True), *(Trial(one, one, gib == 40) for one, gib in BUDGETS.items())]


class Killed(BaseException):
    pass


@pytest.fixture
def spark():
    spark = SimulatedSpark()
    spark.deploy(BEFORE)
    spark.deploy(NOW)
    spark.releases.update({one: make_release(one, budget_gib=gib) for one, gib in BUDGETS.items()})
    return spark


def tune(spark, trials=TRIALS):
    """What served while each was measured."""

    def measure(name, engine):
        return {"engine": engine.release, "serving": [one.release for one in spark.serving()]}

    return dict(run_trials(spark, trials, measure, nullcontext))


def test_none_serves_and_those_that_need_a_gap_share_one_at_the_end(spark):
    assert [(one["engine"], one["serving"]) for one in tune(spark).values()] == [
        (NOW.id, [NOW.id]),
        ("chat-3+trial", [NOW.id]),
        ("chat-2+trial", []),
        ("chat-4+trial", []),
    ]


def test_a_failure_ends_only_its_own_trial(spark):
    spark.spoilt.add("chat-2")
    spark.incomplete.add("chat-3+trial")
    assert [name for name, one in tune(spark).items() if "error" in one] == ["chat-3+trial", "chat-2+trial"]


def test_no_gap_is_made_that_was_not_announced(spark):
    spark.memory_gib = 79
    assert "not started" in tune(spark, TRIALS[2:3])["chat-3+trial"]["error"]
    assert [one.release for one in spark.serving()] == [NOW.id]


@pytest.mark.parametrize("stops", range(5))
def test_the_model_returns_with_its_history_wherever_the_trials_are_killed(spark, stops):
    before, stop, left = spark.state(), spark.stop, iter(range(stops))

    def stop_or_die(engine):
        if next(left, None) is None:
            raise Killed
        stop(engine)

    spark.stop = stop_or_die
    with pytest.raises(Killed) if stops < 4 else nullcontext():
        tune(spark)
    spark.stop = stop
    spark.supervise(700)
    assert [one.release for one in spark.engines()] == [one.release for one in spark.serving()] == [NOW.id]
    assert (spark.state().current, spark.state().history, spark.incidents) == (before.current, before.history, [])
