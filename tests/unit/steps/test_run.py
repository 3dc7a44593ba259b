"""What the steps make of all hosts' results."""

import json

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.key import key_digest
from ansible_collections.sparkedge.inference.plugins.plugin_utils._run import (
    PLAN,
    RESULT,
    SETTINGS,
    STAGED,
    STEP,
    SURVEY,
    Run,
)
from ansible_collections.sparkedge.inference.plugins.plugin_utils._steps import deploy, lock, rollout, status, upkeep
from tests.unit.steps.support import CHAT, surveyed, task_on

SERVING = {"address": "10.0.0.1", "models": [CHAT], "key": "sk-old", "key_digest": key_digest("sk-old")}
SUMMARY = {"url": "https://edge/v1", "models": ["chat"], "key_location": "", "curl": "", "notes": []}


def echo(_, arguments):
    return json.loads(arguments({})["arguments"])


def drive(fails=(), lost=()):
    """A change of model and key on two Sparks, as playbooks/tasks/step.yml takes it. The steps, and the last result."""
    shared = surveyed(one={**SERVING, "given_key": "sk-new"}, two=SERVING) | {"spark_vllm_edge_hosts": ["edge"]}
    staged = {"address": "10.0.0.1", "models": [{**CHAT, "release": "chat-2"}], "interrupted": [], "is_new": True}
    staged |= {"needs_switch": True, "mark": Run(task_on("one", {}, **shared)).mark}
    hosts, titles = {"one": {STAGED: staged}, "two": {STAGED: staged}, "edge": {}}, []
    step = rollout.begin(task_on("one", hosts, **shared))
    while step["hosts"]:
        assert "sk-" not in json.dumps(step)
        titles.append(title := step["title"])
        result = {"failed": title in (*fails, *lost), "is_lost": title in lost, "summary": SUMMARY}
        result |= {"generation": "a", "heard": [], "results": [{"item": one, **SERVING} for one in step["delegates"]]}
        hosts |= {host: {**hosts[host], RESULT: result} for host in step["hosts"]}
        step = rollout.go_on(task_on("one", hosts, **shared, **{STEP: json.loads(json.dumps(step))}))
    return titles, step


READY, PUBLISH, LOOK = (
    "Ready the edge for the change: edge",
    "Publish the endpoint: edge",
    "See what serves now: one, two",
)
SWITCHES = [f"{title}: {host}" for host in ("one", "two") for title in ("Switch one Spark", "Prove the path")]
BACK = ["Switch one Spark back: one", "Switch one Spark back: two"]


@pytest.mark.parametrize(
    ("faults", "titles", "errors"),
    [
        ({}, [READY, *SWITCHES, PUBLISH], []),
        ({"fails": SWITCHES[2:3]}, [READY, *SWITCHES[:3], BACK[0], LOOK, PUBLISH], ["two"]),
        ({"lost": SWITCHES[2:3]}, [READY, *SWITCHES[:3], *BACK, LOOK, PUBLISH], ["two"]),
        ({"fails": [PUBLISH]}, [READY, *SWITCHES, PUBLISH, READY, *BACK, LOOK, PUBLISH], ["edge"]),
        ({"fails": [READY]}, [READY, LOOK], ["edge"]),
    ],
)
def test_ansible_gets_the_rollouts_steps_one_by_one_and_none_holds_a_key(faults, titles, errors):
    taken, ending = drive(**faults)
    assert (taken, list(ending["errors"]), ending["for_the_lock"]["has_succeeded"]) == (titles, errors, not errors)


def test_what_an_earlier_playbook_has_staged_is_not_rolled_out_again():
    staged = {STAGED: {"mark": Run(task_on("one", {}, **surveyed(one={"unused_key": "earlier"}))).mark}}
    assert Run(task_on("one", {"one": staged}, **surveyed(one={"unused_key": "earlier"}))).staged
    assert not Run(task_on("one", {"one": staged}, **surveyed(one={"unused_key": "later"}))).staged


def test_with_no_edge_a_run_says_how_to_reach_the_models():
    lines = rollout.begin(task_on("one", {"one": {}}, **surveyed(one=SERVING)))["lines"]["one"]
    assert "chat: http://127.0.0.1:8000/v1" in lines[1] and "/etc/sparkedge/.env" in lines[2]


def test_status_fails_on_a_certificate_that_is_running_out():
    finding = {"edge_nginx_status": {"serving": True, "lines": [], "problems": ["It expires in 3 days."]}}
    task = task_on("one", {"one": finding}, groups={"spark": ["two"], "all": []})
    assert status.sum_up(task)["error"] == "edge one: It expires in 3 days."


def test_a_first_spark_that_does_not_answer_does_not_hide_behind_the_choice_of_a_key():
    assert Run(task_on("one", {}, **surveyed(one={"unreachable": True}, two={"unused_key": "sk-new"}))).key == "sk-new"
    assert Run(task_on("one", {}, **surveyed(one={"unreachable": True}))).key == ""


def test_a_run_that_is_refused_one_spark_takes_no_other():
    assert lock.take(task_on("one", {}, item="two", **{SURVEY: {"locked_by": "other"}})) == {"locked_by": "other"}


@pytest.mark.parametrize(("theirs", "expected"), [({}, ["chat"]), ({"enabled": False}, []), ({"rank": 1}, [])])
@pytest.mark.parametrize("is_in_run", [True, False])
def test_only_a_model_that_another_spark_serves_is_a_replica(theirs, expected, is_in_run):
    models = {"one": [CHAT, {**CHAT, "name": "lone"}], "two": [{**CHAT, **theirs}]}
    plans = {host: {PLAN: {"replicas": models[host], "is_in_a_group": False}} for host in list(models)[: 1 + is_in_run]}
    survey = surveyed(one={"models": []}, two={"models": [] if is_in_run else models["two"]})
    assert deploy.stage(task_on("one", plans, echo, **survey))["settings"]["replicated"] == expected


@pytest.mark.parametrize(
    ("step", "typed", "survey", "cause"),
    [
        (upkeep.pause, {"spark_vllm_pause_model": "chta"}, SERVING, "No model 'chta' is deployed. Did you mean 'chat'"),
        (deploy.check_host, {"spark_vllm_rollback_model": "chta"}, SERVING, "No model 'chta' is deployed."),
        (deploy.check_host, {}, SERVING, "There is no earlier release to return to"),
        (deploy.check_host, {}, {"msg": "It timed out."}, "one could not be surveyed. It timed out."),
    ],
)
def test_a_refusal_names_its_cause(step, typed, survey, cause):
    variables = {**surveyed(one=survey), "__sparkedge_rolls_back": True, SETTINGS: {"entries": []}, **typed}
    with pytest.raises(SparkedgeError, match=cause):
        step(task_on("one", {"one": {}}, echo, **variables))
