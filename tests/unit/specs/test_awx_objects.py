"""awx/objects.yml against the roles' argument specs."""

import re

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from lab.system import CHECKOUT
from tools import specs

OBJECTS = specs.load_yaml((CHECKOUT / "awx/objects.yml").read_text())
JOBS = OBJECTS["sparkedge_awx_job_templates"]
QUESTIONS = {f"{job['name']}: {question['variable']}": question for job in JOBS for question in job["survey"]}
each_question = pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)


def options_of(playbook):
    """The options of every entry point that a playbook calls."""
    options = {}
    for play in specs.load_yaml(playbook.read_text()):
        if "ansible.builtin.import_playbook" in play:
            options |= options_of(playbook.parent / play["ansible.builtin.import_playbook"])
        for call in filter(None, (task.get("ansible.builtin.import_role") for task in play.get("tasks", []))):
            entry_points = specs.entry_points(call["name"].split(".")[-1])
            options |= entry_points.get(call.get("tasks_from", "main"), {}).get("options", {})
    return options


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job["name"])
def test_a_survey_asks_only_what_its_playbook_reads(job):
    # The plan's spec leaves the models out, since it also works with none.
    known = {*options_of(CHECKOUT / job["playbook"]), *(["spark_vllm_models"] if "plan" in job["name"] else [])}

    assert {question["variable"] for question in job["survey"]} <= known


@each_question
def test_every_answer_fits_the_variable(question):
    option = specs.variables()[question["variable"]]
    validator = ArgumentSpecValidator({"answer": {"type": option["type"]}})

    assert not specs.is_secret(option), "AWX shows a survey's answers"
    for answer in question.get("choices") or [question["min"] if question["type"] == "integer" else "some text"]:
        assert validator.validate({"answer": answer}).error_messages == []


@each_question
def test_a_blank_answer_cannot_reach_a_job(question):
    """AWX passes a default on where there is no answer, and takes empty text unless there is a minimum."""
    assert "default" not in question
    assert all(question["choices"]) if "choices" in question else question["min"] >= 1


@pytest.mark.parametrize("kind", OBJECTS["sparkedge_awx_credential_types"], ids=lambda kind: kind["name"])
def test_a_blank_credential_field_cannot_reach_a_job(kind):
    """AWX starts no job while a required field is blank. Any other field would be injected as empty text."""
    assert list(kind["injectors"]) == ["extra_vars"], "a secret in the environment is inherited by every process"
    for template in kind["injectors"]["extra_vars"].values():
        assert re.fullmatch(r"{{ (\w+) }}", template)[1] in kind["inputs"]["required"]


def test_nothing_prompts():
    files = [*CHECKOUT.glob("playbooks/*.yml"), *CHECKOUT.glob("roles/*/tasks/*.yml")]

    assert [path.name for path in files if re.search(r"vars_prompt:|\bpause:", path.read_text())] == []
