"""clients.yml and bench.yml against the deployed, real vLLM."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tools.awx_job import launch


@pytest.fixture(scope="module")
def report(play):
    return play("playbooks/clients.yml", "-vvv")


def test_clients_are_reported_shape_by_shape(report):
    """vllm-project/vllm#44000, vllm-project/vllm#42407"""
    for shape in (
        "chat",
        "streamed chat",
        "responses",
        "messages",
        "system prompt",
        "blocks of text",
        "developer item",
    ):
        assert f" ok {shape} " in report.text
    # The lab's model has no tool-call parser.
    assert "FAILED tools: 400" in report.text
    assert "Set enable_auto_tool_choice and tool_call_parser" in report.text


def test_a_context_too_short_for_an_agent_is_said(report):
    """farion1231/cc-switch#1022"""
    assert "has a context of 2,048 tokens" in report.text
    assert "CLAUDE_CODE_MAX_OUTPUT_TOKENS=512" in report.text


def test_the_printed_settings_work_in_the_official_sdks_and_hold_no_key(report, client):
    key, model = client.environment["OPENAI_API_KEY"], client.environment["OPENAI_MODEL"]
    assert key not in report.output
    lines = (line.strip() for line in report.output.rpartition("Show what works")[2].splitlines())
    exports = [
        line for line in lines if line.startswith(("export OPENAI_", "export ANTHROPIC_BASE", "export ANTHROPIC_API"))
    ]
    program = f"""
import anthropic, openai
ask = dict(model={model!r}, max_tokens=4, messages=[dict(role="user", content="Hello")])
print(openai.OpenAI().chat.completions.create(**ask).object, anthropic.Anthropic().messages.create(**ask).type)
"""
    script = "\n".join(["unset OPENAI_BASE_URL OPENAI_API_KEY", *exports, "exec python3 -"])
    done = client.run("sh", "-c", script, stdin=program, SPARKEDGE_API_KEY=key)
    assert done.stdout == "chat.completion message\n", done.stderr


def test_the_benchmark_writes_figures_and_shows_the_key_nowhere(play, spark, client, groups, tmp_path):
    file = tmp_path / "bench.json"
    sizes = {"streams": "1, 4", "rounds": 1, "prompt_tokens": 16, "output_tokens": 8, "file": str(file)}
    variables = {f"spark_vllm_bench_{name}": value for name, value in sizes.items()}
    find = "docker ps --quiet --filter label=sparkedge.purpose=benchmark"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(play, "playbooks/bench.yml", "-vvv", **variables)
        spark.check_output("timeout 300 sh -c %s", f'until [ -n "$({find})" ]; do sleep 1; done')
        visible = spark.check_output(f"docker inspect $({find}); cat /proc/[0-9]*/cmdline | tr '\\0' ' '")
    run, written = running.result(), file.read_text()

    [model] = json.loads(written)["models"]
    assert [each["streams"] for each in model["runs"]] == [1, 4]
    for each in model["runs"]:
        assert each["tokens_per_second"] > 0
        assert each["first_token_ms"] > 0
        assert 0 < each["lowest_available_gib"] < model["setup"]["memory_gib"]
    assert "streams tokens/s published first token, ms" in run.text
    assert "--max-concurrency=1" in visible
    assert client.engine_key not in visible + run.output + written
    assert not any(private in written for private in (groups["spark"][0], "mirror.lab", "/srv"))


def test_the_benchmark_runs_as_an_awx_job(inventory, client):
    answers = {"streams": "2", "prompt_tokens": 16, "output_tokens": 4}
    job = launch("benchmark", inventory, {}, {f"spark_vllm_bench_{name}": value for name, value in answers.items()})

    assert job.status == "successful", job.output[-8000:]
    [model] = job.artifacts["sparkedge_bench"]["models"]
    assert [(each["streams"], each["tokens_per_second"] > 0) for each in model["runs"]] == [(2, True)]
    assert client.engine_key not in job.record
