"""What a run says about the edge and the Sparks together."""

import pytest

from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout import Rollout
from ansible_collections.sparkedge.inference.plugins.plugin_utils._status import Status


def test_status_fails_on_a_certificate_that_is_running_out():
    finding = {"serving": True, "lines": [], "problems": ["It expires in 3 days."]}
    run = Status(
        {"ansible_play_hosts": ["one"], "groups": {"spark": ["two"]}}.get,
        lambda host: {"edge_nginx_status": finding}.get,
    )
    assert run.status()["error"] == "edge one: It expires in 3 days."


def test_with_no_edge_a_run_says_how_to_reach_the_models():
    survey = {"results": [{"item": "one", "models": [{"name": "chat", "rank": 0, "port": 18000}]}]}
    text = Rollout({"inventory_hostname": "one", "__spark_vllm_survey": survey}.get, None).endpoint()
    assert "chat: http://127.0.0.1:18000/v1" in text and "/etc/sparkedge/.env" in text


def test_a_first_spark_that_does_not_answer_does_not_hide_behind_the_choice_of_a_key():
    def key(*results):
        return Rollout({"__spark_vllm_survey": {"results": results}}.get, None).key()

    assert key({"item": "one", "unreachable": True}, {"item": "two", "unused_key": "sk-new"}) == "sk-new"
    assert key({"item": "one", "unreachable": True}) == ""


@pytest.mark.parametrize(("theirs", "expected"), [({}, ["chat"]), ({"enabled": False}, []), ({"rank": 1}, [])])
@pytest.mark.parametrize("is_in_run", [True, False])
def test_only_a_model_that_another_spark_serves_is_a_replica(theirs, expected, is_in_run):
    chat = {"name": "chat", "served_names": [], "task": "generate", "rank": 0, "ports": [8000]}
    models = {"one": [chat, {**chat, "name": "lone"}], "two": [{**chat, **theirs}]}
    variables = {
        "inventory_hostname": "one",
        "ansible_play_hosts": ["one", "two"] if is_in_run else ["one"],
        "__spark_vllm_survey": {"results": [{"item": "two", "models": [] if is_in_run else models["two"]}]},
    }
    run = Rollout(variables.get, lambda host: {"__spark_vllm_plan": {"replicas": models[host]}}.get)
    assert run.replicated() == expected
