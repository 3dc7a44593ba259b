"""The gate against real vLLM, with a small chat model, sound and spoilt."""

import json
import shlex
from pathlib import Path

import pytest

ENGINES = "docker ps --quiet --filter name=sparkedge-"
ASK = """. /etc/sparkedge/.env; curl --silent -H "Authorization: Bearer $VLLM_API_KEY" --json %s \
    127.0.0.1:8000/v1/chat/completions"""
SPOIL = Path(__file__).with_name("spoil.py")
IGNORANCE = r"layers\.2\d\.self_attn\.o_proj"
THINKER = {
    "chat_template": "{{ lookup('file', inventory_dir ~ '/../files/thinker.jinja') }}",
    "vllm_args": {"reasoning_parser": "deepseek_r1", "enable_auto_tool_choice": None, "tool_call_parser": None},
    "gate": {"questions": []},
}


@pytest.fixture(scope="module")
def play(play):
    """On the first Spark alone. An idle engine is checked while the tests run."""
    settings = {"models_set": "answers", "spark_vllm_hang_seconds": 45}
    return lambda playbook, **variables: play(playbook, "--limit=spark5", **settings, **variables)


@pytest.fixture
def report(play, tmp_path):
    def write():
        play("playbooks/report.yml", sparkedge_report_file=str(tmp_path / "report.json"))
        return json.loads((tmp_path / "report.json").read_text())["hosts"]["host 1"]

    return write


@pytest.fixture
def sound(play, spark):
    if "tool-call-parser hermes" not in spark.check_output("docker ps --no-trunc"):
        play("site.yml")


@pytest.fixture
def weights(spark, mark):
    """A copy of the chat model, with the two tokens that a reasoning parser needs."""

    def copy(*damage):
        folder = f"/srv/{mark}-{len(damage)}"
        spark.check_output(f"cp -rL /srv/huggingface/hub/models--HuggingFaceTB*/snapshots/* {folder}")
        spark.check_output(f"sed -i 's|<repo_name>|<think>|g; s|<reponame>|</think>|g' {folder}/*.json")
        if damage:
            spark.check_output(shlex.join(["python3", "-c", SPOIL.read_text(), folder, *damage]))
        return {"path": folder}

    return copy


@pytest.fixture
def rejected(play, spark):
    """Deploys a release that must fail at that step while the old engines go on, and returns the complaint."""

    def deploy(step, **variables):
        before = spark.check_output(ENGINES)
        run = play("site.yml", fails=True, **variables)
        print(run.text.rpartition("failed at")[2][:600])
        assert "The last good deployment is serving" in run.text
        assert spark.check_output(ENGINES) == before
        return run.text.partition(f"failed at 'gate: {step}'")[2]

    return deploy


def ask_for_paris(spark):
    question = {"model": "chat", "messages": [{"role": "user", "content": "What is the capital of France?"}]}
    reply = spark.check_output(ASK, json.dumps({**question, "temperature": 0, "max_tokens": 16}))
    return json.loads(reply)["choices"][0]["message"]


def grades_in(report):
    return {one["id"].partition("-")[0]: one["gate"] for one in report["releases"] if one["is_current"]}


def test_spoilt_weights_are_rolled_back_while_the_old_release_serves(sound, spark, weights, rejected):
    assert "the model used to say" in rejected("questions", answers_chat_weights=weights(IGNORANCE))
    assert "Paris" in ask_for_paris(spark)["content"]


def test_another_familys_tool_parser_is_rolled_back(sound, rejected):
    changes = {"vllm_args": {"tool_call_parser": "granite-20b-fc"}}
    assert "stayed in its text" in rejected("tool call", answers_chat_changes=changes)


def test_sound_models_pass_and_no_idle_check_restarts_them(sound, report):
    found = report()
    grades = grades_in(found)

    assert {"france", "japan", "long prompt", "prefix cache", "recall in 512"} <= set(grades["chat"]["right"])
    assert {"tool call", "many tools", "tool result"} <= set(grades["chat"]["right"])
    assert {incident["kind"] for incident in found["incidents"]} <= {"rollback"}


def test_tune_ranks_a_draft_and_throws_out_spoilt_weights(sound, play, spark, weights, tmp_path):
    before = spark.check_output(f"{ENGINES}; cat /var/lib/sparkedge/state.json")
    speculation = {"method": "draft_model", "model": "HuggingFaceTB/SmolLM2-135M-Instruct", "num_speculative_tokens": 3}
    run = play(
        "playbooks/tune.yml",
        spark_vllm_tune_alternatives={
            "draft": {"vllm_args": {"speculative_config": speculation}},
            "spoilt": weights(IGNORANCE),
        },
        spark_vllm_tune_file=str(tmp_path / "tune.json"),
        spark_vllm_bench_rounds=1,
        spark_vllm_bench_output_tokens=4,
    )
    print(run.output)
    trials = json.loads((tmp_path / "tune.json").read_text())["trials"]
    assert "the model used to say" in trials.pop("spoilt")["error"]
    assert {name: len(one["tokens_per_second"]) for name, one in trials.items()} == {"as it is": 4, "draft": 4}
    assert spark.check_output(f"{ENGINES}; cat /var/lib/sparkedge/state.json") == before


def test_a_slow_thinker_passes_and_one_that_thinks_junk_is_rolled_back(sound, play, spark, weights, rejected, report):
    play("site.yml", answers_chat_weights=weights(), answers_chat_changes=THINKER)

    complaint = rejected("questions", answers_chat_weights=weights(IGNORANCE), answers_chat_changes=THINKER)

    assert "used to say 'Paris', and now says nothing after" in complaint
    found = report()
    assert {"france", "japan", "long prompt", "prefix cache"} <= set(grades_in(found)["chat"]["right"])
    assert "tool call" in grades_in(found)["chat"]["owed"]
    assert {incident["kind"] for incident in found["incidents"]} <= {"rollback"}
