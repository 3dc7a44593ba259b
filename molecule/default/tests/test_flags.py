"""The module vllm_image on a real Docker. Real vLLM is asked twice; the stand-in does for the rest."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

REAL = "{{ lab_vllm_image }}"
STANDIN = "mirror.lab.internal:5000/standin:2"
PROBES = "docker ps --all --quiet --filter label=sparkedge.purpose=flag-check"
FIELD_REPORT = {
    "tensor-parallel-size": 1,
    "gpu-memory-utilization": 0.7,
    "max-model-len": 32768,
    "kv-cache-dtype": "fp8",
    "max-num-batched-tokens": 8192,
    "enable-prefix-caching": True,
    "trust-remote-code": True,
    "enable-auto-tool-choice": True,
    "tool-call-parser": "qwen3_coder",
    "reasoning-parser": "qwen3",
}


@pytest.fixture
def check(play, tmp_path):
    def run(image, *options, fails=False, **arguments):
        task = {"sparkedge.inference.vllm_image": {"image": image, **arguments}}
        playbook = tmp_path / "check.json"
        playbook.write_text(json.dumps([{"hosts": "spark[0]", "become": True, "gather_facts": False, "tasks": [task]}]))
        return play(str(playbook), "-v", *options, fails=fails)

    return run


@pytest.fixture
def standin(spark, check):
    check(STANDIN)
    yield STANDIN
    spark.run("docker image rm local-build %s", STANDIN)


@pytest.fixture
def no_standin(spark):
    spark.run("docker image rm somebodys %s", STANDIN)


def build(spark, *lines):
    spark.check_output("printf %%s %s | docker build --network none -t local-build -", "\n".join(lines))


def probes_since(spark, moment):
    filters = "--filter event=create --filter label=sparkedge.purpose=flag-check"
    return len(spark.check_output(f"docker events --since {moment} --until $(date +%s.%N) {filters}").splitlines())


def test_real_vllm_refuses_a_patched_builds_recipe_and_slips_by_name(check):
    vllm_args = {
        "mxfp4_layers": "moe,qkv,o,lm_head",
        "max_num_seq": 4,  # argparse alone would take this prefix
        "dtype": "float17",
        "enable_auto_tool_choice": True,
        "tool_call_parser": "qwen3_codr",
        "reasoning_parser": "qwen33",
    }
    said = check(REAL, vllm_args=vllm_args, env={"VLLM_MXFP4_BACKEND": "marlin"}, fails=True).text
    for expected in (
        "(vLLM 0.",
        "no flag --mxfp4-layers. The nearest is --",
        "variable VLLM_MXFP4_BACKEND. The nearest is VLLM_",
        "The nearest is --max-num-seqs",
        "--dtype: invalid choice: 'float17'",
        "'qwen3_codr'. The nearest is 'qwen3_coder'",
        "'qwen33'. The nearest is 'qwen3'",
    ):
        assert expected in said


def test_real_vllm_takes_the_field_reports_flags_and_is_not_asked_twice(check, spark):
    first = check(REAL, vllm_args=FIELD_REPORT)
    moment = spark.check_output("date +%s.%N")
    second = check(REAL, vllm_args=dict(reversed(FIELD_REPORT.items())))
    assert "id: sha256:" in first.text
    assert (second.changed, probes_since(spark, moment)) == (0, 0)


def test_a_missing_image_is_explained(check):
    said = check("mirror.lab.internal:5000/standin:missing", fails=True).text
    assert "standin:missing is not on this host and cannot be pulled. Check its name and tag." in said


def test_check_mode_pulls_nothing(check, spark, no_standin):
    assert check(STANDIN, "--check").changed == 1
    assert spark.run("docker image inspect %s", STANDIN).failed


def test_a_local_build_is_never_pulled_and_is_asked_again_when_it_changes(check, spark, standin):
    moment = spark.check_output("date +%s.%N")
    for number in (1, 2):
        build(spark, f"FROM {standin}", f"LABEL build={moment}.{number}")
        run = check("local-build", update=True)
        assert run.changed == 0
        assert "WARNING" not in run.output.partition("TASK")[2]
        spark.check_output("docker image rm local-build")
    assert probes_since(spark, moment) == 2


def test_the_probe_goes_through_an_entry_point_like_ngcs_confined_and_guarded(check, spark, standin, mark):
    script = 'echo banner; until [ -e /tmp/go ]; do sleep 0.2; done; exec "$@"'
    build(spark, f"FROM {standin}", f"LABEL build={mark}", f"ENTRYPOINT {json.dumps(['sh', '-c', script, '--'])}")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(check, "local-build")
        wait = f'until [ -n "$({PROBES} --filter status=running)" ]; do sleep 1; done'
        container = spark.check_output(f"timeout 300 sh -c %s && {PROBES}", wait)
        details = json.loads(spark.check_output("docker inspect %s", container))[0]
        registered = spark.run("grep -rl %s /run/sparkedge/workloads", container).succeeded
        spark.check_output("docker exec %s touch /tmp/go", container)
    assert "command: - vllm - serve" in running.result().text
    assert (details["HostConfig"]["NetworkMode"], details["HostConfig"]["Memory"]) == ("none", 4 * 2**30)
    assert "VLLM_NO_USAGE_STATS=1" in details["Config"]["Env"]
    assert registered
    assert spark.check_output(f"{PROBES}; grep -rl {container} /run/sparkedge/workloads || true") == ""


def test_a_pull_goes_on_after_its_task_and_prune_removes_only_what_is_ours(check, play, spark, no_standin):
    assert "finished: false" in check(STANDIN, wait=0).text
    recorded = (
        f"until grep -q {STANDIN} /var/lib/sparkedge/images.json && docker image inspect {STANDIN}; do sleep 1; done"
    )
    spark.check_output("timeout 300 sh -c %s", recorded)

    spark.check_output("docker tag %s somebodys", STANDIN)
    play("playbooks/prune.yml")
    assert spark.run("docker image inspect %s somebodys", STANDIN).succeeded

    spark.check_output("docker image rm somebodys")
    play("playbooks/prune.yml")
    assert spark.run("docker image inspect %s", STANDIN).failed
