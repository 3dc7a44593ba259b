"""The forecast against what real engines logged."""

import statistics

import pytest

from tests.unit.budget.support import cases, forecast_of, meminfo, plan

LOGS = cases("kv_logs") + cases("more_kv_logs")
SIZED_ON_GB10 = [case for case in LOGS if case["gpu"] == "GB10" and case["checkpoint_gib"]]


def by_id(case):
    return case["id"]


@pytest.mark.parametrize("case", LOGS, ids=by_id)
def test_one_request_takes_what_the_log_implies(case):
    logged = case["logged"]
    assert logged["kv_gib"] / forecast_of(case)["request_gib"] == pytest.approx(logged["max_concurrency"], rel=0.02)


@pytest.mark.parametrize("case", cases("new_kv_logs"), ids=by_id)
def test_a_guessed_request_errs_high_but_not_wildly(case):
    logged, forecast = case["logged"], forecast_of(case)
    assert 0.98 <= forecast["request_gib"] * logged["max_concurrency"] / logged["kv_gib"] <= 1.35
    assert forecast["basis"] == "guessed"


@pytest.mark.parametrize("case", SIZED_ON_GB10, ids=by_id)
def test_the_logged_cache_lies_in_a_narrow_range(case):
    low, high = forecast_of(case)["kv_gib_range"]
    assert low <= case["logged"]["kv_gib"] <= high <= low + 12


def test_the_median_error_of_the_cache_is_within_2_gib():
    errors = [abs(forecast_of(case)["kv_gib"] - case["logged"]["kv_gib"]) for case in SIZED_ON_GB10]
    assert statistics.median(errors) <= 2


@pytest.mark.parametrize("case", cases("verdicts") + cases("new_verdicts"), ids=by_id)
def test_reported_deployments_get_their_verdict(case, tmp_path):
    result = plan(*case["models"], meminfo=meminfo(tmp_path, **case["host_gib"]))
    assert result["verdict"] in case["allowed_verdicts"]
    assert (result["reasons"] == result["warnings"]) == (result["verdict"] == "fits")
    assert result["models"][0]["request_gib"] > 0
