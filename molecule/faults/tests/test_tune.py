"""tune.yml on the stand-in, whose speed and faults a test can choose."""

import json
import os
import signal
import subprocess
import sys

import pytest

from lab import commands
from lab.system import CHECKOUT, wait_for

RECORDS = "cd /var/lib/sparkedge; md5sum *.json starts/* releases/*/gate.json releases/*/measured.json"


def faulty(fault):
    return {"env": {"STANDIN_FAULT": fault}}


@pytest.fixture
def settings(play, model, engines, tmp_path):
    """With an entry of its own, since an earlier test may have rolled back from the scenario's."""
    own = {"spark_vllm_models": model(env={"MARK": "tuned"}), "spark_vllm_tune_file": str(tmp_path / "tune.json")}
    engines.behave()
    play("site.yml", **own)
    engines.wait_until_serving()
    return {**own, "spark_vllm_bench_rounds": 1, "spark_vllm_bench_output_tokens": 8}


def test_it_ranks_with_no_gap_and_leaves_all_as_it_was(settings, play, spark, engines, client, tmp_path):
    before = spark.check_output(RECORDS), engines.containers()
    alternatives = {
        "slow": faulty("slow_tokens=0.1"),
        "too big": {"vllm_args": {"--gpu-memory-utilization": 0.95}},
        "spoilt": faulty("nonsense,slow_tokens=0"),
        "quick": {"env": {"STANDIN_FAULT": "slow_tokens=0", "MY_TOKEN": "hunter2"}},
    }
    with client.no_failed_request("chat:small"):
        run = play("playbooks/tune.yml", spark_vllm_tune_alternatives=alternatives, spark_vllm_gapless=True, **settings)
    print(run.output)
    found = json.loads((tmp_path / "tune.json").read_text())
    assert "quick" in found["fastest"] and "slow" not in found["fastest"]
    assert "used to say 'Paris'" in found["trials"]["spoilt"]["error"]
    assert "reserve" in found["trials"]["too big"]["error"]
    assert "small serves throughout, with no gap" in run.text and "hunter2" not in run.text
    assert (spark.check_output(RECORDS), engines.containers()) == before
    assert not play("site.yml", "--limit=spark", **settings).changed


def test_the_command_says_the_gap_first_and_needs_the_inventory_that_runs(
    settings, inventory, engines, model, tmp_path
):
    def tune(*options):
        _, *inventories = commands.playbook([], inventory)
        command = [
            sys.executable,
            "-m",
            "sparkedge_cli",
            "tune",
            f"--alternatives={file}",
            "--",
            *inventories,
            *options,
        ]
        environment = {**os.environ, **commands.ansible_environment(), "PYTHONPATH": "collections"}
        return subprocess.run(command, cwd=CHECKOUT, env=environment, input="", capture_output=True, text=True).stdout

    before, file = engines.containers(), tmp_path / "mine {{ 1 }}.yml"
    file.write_bytes("\ufeffquick:\r\n  env: {STANDIN_FAULT: slow_tokens=0}\r\n".encode())
    assert "small stops here for about" in tune("--check", "-e", json.dumps(settings))
    assert "Run site.yml first" in tune("-e", json.dumps({"spark_vllm_models": model(env={"MARK": "undeployed"})}))
    assert engines.containers() == before


def test_no_client_reaches_a_trial_and_the_model_returns_after_a_kill(settings, inventory, spark, engines, client):
    before = engines.state()
    wanted = {**settings, "spark_vllm_tune_alternatives": {"slow": faulty("slow_tokens=0.1")}}
    command = commands.playbook(["playbooks/tune.yml", f"--extra-vars={json.dumps(wanted)}"], inventory)
    environment = {**os.environ, **commands.ansible_environment()}
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(command, cwd=CHECKOUT, env=environment, **quiet) as run:
        try:
            wait_for(lambda: "measuring slow" in spark.run("cat /run/sparkedge/progress").stdout, "the trial", 300)
            engines.misbehave("hang")  # so that it does not end by itself
            assert client.chat("small").status == 503
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    # As 90 s later.
    spark.check_output("""sed -i 's/"renewed": [0-9.]*/"renewed": -90/' /run/sparkedge-lock.json""")
    engines.wait_until_serving()
    assert "STANDIN_FAULT=slow_tokens=0.1" not in engines.inspect()["Config"]["Env"]
    assert {**engines.state(), "failures": {}} == {**before, "failures": {}}
