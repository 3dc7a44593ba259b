"""The manual's model lists and its printed plan, through playbooks/plan.yml."""

import json

import pytest

from tests.integration.budget.test_plan import play
from tools import manual, specs

LISTS = {
    str(example): specs.load_yaml(example.text)["spark_vllm_models"]
    for example in manual.examples("yaml")
    if example.text.startswith("spark_vllm_models:")
}
# The others would need the Hub. tests/unit/specs checks their settings.
FROM_PROFILES = {place: kept for place, each in LISTS.items() if (kept := [one for one in each if "profile" in one])}


@pytest.mark.parametrize("models", FROM_PROFILES.values(), ids=FROM_PROFILES)
def test_a_list_of_models_fits_a_spark(models, tmp_path):
    (tmp_path / "qwen36.jinja").write_text("{% for message in messages %}{{ message.content }}{% endfor %}")
    (tmp_path / "hosts.json").write_text(
        json.dumps({"spark": {"hosts": {"spark.invalid": {"spark_vllm_models": models}}}})
    )
    status, output = play("-i", tmp_path / "hosts.json")
    assert status == 0, output
    assert "Verdict: fits" in output


def test_the_printed_plan_is_the_real_one():
    (example,) = (each for each in manual.examples("console") if each.script == "sparkedge plan --memory 121.7")
    printed = {line.strip() for line in play()[1].splitlines()}
    assert {line.strip() for line in example.text.splitlines()[1:]} <= printed
