"""Wherever a switch is cut off, the host ends with one whole version."""

import json
import os
import signal
import subprocess

import pytest

from lab import commands
from lab.system import CHECKOUT, wait_for

pytestmark = pytest.mark.usefixtures("serving")

# Freezes the switch as it announces a step, since some steps last only milliseconds.
FREEZE_AT = """
import os, pathlib, signal, subprocess, sys, time
progress, deadline = pathlib.Path("/run/sparkedge/progress"), time.monotonic() + 300
process = 0
while time.monotonic() < deadline:
    if not process:
        process = int(subprocess.getoutput("systemctl show --value --property MainPID sparkedge-switch"))
        time.sleep(0.02)
    elif sys.argv[1] in progress.read_text():
        os.kill(process, signal.SIGSTOP)
        sys.exit()
    time.sleep(0.001)
sys.exit("the step never came")
"""
# An open connection keeps the engine draining for as long as it may.
HOLD_A_CONNECTION = """
import socket, time
with socket.create_connection(("127.0.0.1", 8000)) as connection:
    for _ in range(300):
        connection.send(b"G")
        time.sleep(1)
"""


@pytest.fixture
def cut_off(inventory, spark, model, mark):
    """Start a switch to a marked release, freeze it at a step, and kill the controller."""

    def run(step):
        spark.check_output("systemd-run --collect python3 -c %s", HOLD_A_CONNECTION)
        variables = {
            "spark_vllm_models": model(env={"MARK": mark, "STANDIN_FAULT": "slow_start=2,slow_tokens=0.05"}),
            "spark_vllm_drain_seconds": 2,
            "spark_vllm_gate_seconds": 120,
        }
        controller = subprocess.Popen(
            commands.playbook(["site.yml", "--limit=spark", f"--extra-vars={json.dumps(variables)}"], inventory),
            cwd=CHECKOUT,
            env={**os.environ, **commands.ansible_environment()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            spark.check_output("python3 -c %s %s", FREEZE_AT, step)
        finally:
            os.killpg(controller.pid, signal.SIGKILL)
            controller.wait()

    return run


def test_the_switch_outlives_its_controller(cut_off, spark, engines, mark):
    before = engines.state()["current"]
    cut_off("starting the container")
    spark.check_output("systemctl kill --signal SIGCONT sparkedge-switch")
    wait_for(lambda: engines.state()["current"] != before, "the switch to end")
    assert engines.mark() == mark
    engines.wait_until_serving()


@pytest.mark.core
def test_a_switch_that_is_killed_is_undone(cut_off, spark, engines):
    before = engines.mark()
    cut_off("gate")
    spark.check_output("systemctl kill --signal SIGKILL sparkedge-switch")
    engines.wait_until_serving()
    assert engines.mark() == before
