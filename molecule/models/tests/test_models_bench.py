"""bench.yml against a model with a draft, a reranker and Whisper, on real vLLM."""

import json

import pytest


@pytest.fixture(scope="module")
def measured(play, deployed, tmp_path_factory):
    """The printed tables, and each model's runs by their kind of prompt."""
    file = tmp_path_factory.mktemp("bench") / "bench.json"
    settings = {
        "models": "{{ 'drafted' if inventory_hostname == 'spark5' else 'ranker, whisper' }}",
        "streams": 2,
        "rounds": 1,
        "prompt_tokens": 32,
        "output_tokens": 16,
    }
    variables = {f"spark_vllm_bench_{name}": value for name, value in settings.items()}
    run = play("playbooks/bench.yml", spark_vllm_bench_file=str(file), **variables)
    models = json.loads(file.read_text())["models"]
    return run.text, {model["name"]: {each["prompts"]: each for each in model["runs"]} for model in models}


def test_a_model_with_a_draft_gets_text_and_an_acceptance_rate(measured):
    text, runs = measured
    assert list(runs["drafted"]) == ["random", "code", "prose"]
    for kind in ("code", "prose"):
        run = runs["drafted"][kind]
        # It is null unless tokens were drafted. The lab's draft is right too seldom to ask for more than that.
        assert 0 <= run["accepted_percent"] <= 100
        assert 40 < run["prompt_tokens"] < 128  # the text in its chat template, and not the 32 of a random prompt
        assert 0 < run["output_tokens"] <= 16
        assert f"{kind} {run['accepted_percent']}" in text


def test_the_reranker_is_measured_in_tokens_read(measured):
    (run,) = measured[1]["ranker"].values()
    assert run["tokens_per_second"] / run["requests_per_second"] == pytest.approx(32, rel=0.5)
    assert (run["output_tokens"], run["accepted_percent"]) == (0, None)


def test_whisper_is_measured_in_recordings(measured):
    text, runs = measured
    run = runs["whisper"]["silence"]
    assert run["requests_per_second"] > 0
    assert run["output_tokens"] > 0
    assert f"recordings/s lowest available, GiB 2 {run['requests_per_second']}" in text
