"""What an operator reads after a mistake that shows before any host is asked."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.plugin_utils import _output
from lab.system import CHECKOUT

# Port 9 of loopback: a run that gets as far as a host ends there.
INVENTORY = """\
spark:
  hosts:
    one: {ansible_host: 127.0.0.1, ansible_port: 9}
  vars:
    spark_vllm_models:
      - {name: chat, profile: gpt-oss-20b}
"""


@pytest.fixture
def play(tmp_path):
    def run(playbook, inventory=INVENTORY, *arguments):
        (tmp_path / "hosts.yml").write_text(inventory)
        done = subprocess.run(
            [Path(sys.executable).with_name("ansible-playbook"), "-i", tmp_path / "hosts.yml", playbook, *arguments],
            cwd=CHECKOUT,
            env={**os.environ, "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        return done.returncode, " ".join(done.stdout.split())

    return run


@pytest.mark.parametrize("playbook", ["site.yml", "playbooks/status.yml", "playbooks/rollback.yml"])
@pytest.mark.parametrize(
    ("inventory", "cause"),
    [
        (INVENTORY.replace("  ", "\t"), "no group `spark` with a host in it. If Ansible warns"),
        (INVENTORY.replace("spark:", "sparks:"), "no group `spark` with a host in it. It has: sparks."),
        (INVENTORY + "edges:\n  hosts:\n    one:\n", "no group `edge`"),
    ],
    ids=["tabs", "sparks", "edges"],
)
def test_a_missing_group_fails_the_run(play, playbook, inventory, cause):
    status, output = play(playbook, inventory)
    assert status != 0
    assert output.count(cause) == 1, output


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("name: chat, concurency: 4", "Did you mean 'concurrency'?"),
        ("name: 3.10", "Put it in quotes."),
        ("name: chat, revision: 2026-01-31", "Put it in quotes."),
        ("name: chat, image: '{{ nowhere }}'", "is undefined"),
    ],
)
def test_a_mistake_in_an_entry_shows_once(play, typed, cause):
    status, output = play("site.yml", INVENTORY.replace("name: chat", typed))
    assert status != 0
    assert output.count(cause) == 1, output
    assert "Origin:" not in output


def test_a_spark_that_is_off_shows_once(play):
    status, output = play("site.yml")
    assert (bool(status), output.count("[one] UNREACHABLE"), output.count("ERROR")) == (True, 1, 0), output


def test_a_setting_of_the_wrong_type_is_named(play):
    status, output = play("site.yml", INVENTORY, "-e", "spark_vllm_gpu=maybe")
    assert status != 0
    assert output.count("spark_vllm_gpu") == 1, output


def test_a_date_is_taken_as_it_was_typed(play):
    status, output = play(
        "playbooks/plan.yml", INVENTORY.replace("chat", "2026-01-31"), "-e", "spark_vllm_plan_memory_gib=121"
    )
    assert status == 0, output
    assert "2026-01-31 fits" in output


def test_an_unknown_variable_gets_its_nearest_spelling(play):
    variables = "spark_vllm_plan_memory_gib=121 spark_vllm_gaples=false edge_nginx_domian=a"
    status, output = play("playbooks/plan.yml", INVENTORY, "-e", variables)
    assert status == 0, output
    assert "spark_vllm_gaples is not a setting of the role spark_vllm" in output
    assert "Did you mean 'spark_vllm_gapless'?" in output
    assert "Did you mean 'edge_nginx_domain'?" in output
    assert output.count("[WARNING]") == 2


def test_a_warning_is_not_lost_with_the_failure_that_it_explains(play):
    status, output = play("site.yml", INVENTORY.replace("spark_vllm_models", "spark_vllm_model"))
    assert status != 0
    assert "Did you mean 'spark_vllm_models'?" in output


def test_a_task_may_still_decide_that_a_failure_is_none(play, tmp_path):
    task = {"sparkedge.inference.hf_model_info": {"path": str(tmp_path / "absent")}, "failed_when": False}
    local = {"hosts": "localhost", "gather_facts": False, "vars": {"ansible_python_interpreter": sys.executable}}
    (tmp_path / "play.yml").write_text(json.dumps([{**local, "tasks": [task]}]))
    status, output = play(tmp_path / "play.yml")
    assert status == 0, output


def test_long_text_reaches_awx_in_whole_events(monkeypatch):
    events, text = [], "".join(f"row {number} é\n\n" for number in range(500)) + "end\n"
    monkeypatch.setattr(_output.Display(), "display", lambda event, _: events.append(event))
    _output.show(text)
    assert "".join(events) == text
    assert max(len(event.encode()) for event in events) < 1024


def test_the_list_of_hosts_is_true(play):
    _, output = play("site.yml", INVENTORY + "edge: {hosts: {two: }}", "--list-hosts")
    assert [set(one.split()) & {"one", "two"} for one in output.split("play #")[1:]] == [
        {"one"},
        {"two"},
        {"one"},
        {"one", "two"},
    ]
