"""The callback on a terminal and in a pipe, on each ansible-core."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.plugin_utils import _output
from lab.system import CHECKOUT, wait_for
from tools.environments import core

PLAIN = {"ANSIBLE_NOCOLOR": "1", "TERM": "xterm", "PYTHONWARNINGS": "ignore:DSA is deprecated"}
TASKS = [
    {"name": "Quiet work", "command": "true", "changed_when": False},
    {"debug": {"msg": "Worth saying"}},
    {"fail": {"msg": "Passed over"}, "ignore_errors": True},
    {"fail": {"msg": "Wrong {{ item }}"}, "loop": ["here", "there"]},
]


@pytest.fixture(params=["installed", *(pytest.param(one, marks=pytest.mark.slow) for one in ("2.15", "newest"))])
def start(request, tmp_path):
    tools = Path(sys.executable).parent if request.param == "installed" else core(request.param)

    def run(tasks, output, *options):
        variables = {"ansible_python_interpreter": sys.executable, "__sparkedge_if_cut_off": "All is well."}
        play = {"hosts": "all", "connection": "local", "gather_facts": False, "vars": variables, "tasks": tasks}
        (tmp_path / "play.yml").write_text(json.dumps([play]))
        return subprocess.Popen(
            [
                "env",
                "--default-signal=INT",
                tools / "ansible-playbook",
                "-i",
                "one,two",
                tmp_path / "play.yml",
                *options,
            ],
            cwd=CHECKOUT,
            env={**os.environ, **PLAIN, "SPARKEDGE_RESULT_FILE": tmp_path / "result"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    return run


def read_terminal(master, until=None):
    seen = b""
    with suppress(OSError):
        while not (until and until.encode() in seen):
            seen += os.read(master, 4096)
    return seen.decode()


def test_a_pipe_gets_plain_lines_and_each_mistake_once(start, tmp_path):
    *lines, closing = start(TASKS, subprocess.PIPE, "--forks=1").communicate()[0].splitlines()
    assert lines == ["Worth saying", "Worth saying", "[one] ERROR: Wrong here", "[one] ERROR: Wrong there"]
    assert closing.startswith("Failed on one, two after")
    assert json.loads((tmp_path / "result").read_text())["errors"] == ["Wrong here", "Wrong there"]


def test_verbose_output_is_ansible_s_own(start, tmp_path):
    output = start(TASKS, subprocess.PIPE, "-v").communicate()[0]
    assert "TASK [Quiet work]" in output and "fatal: [one]" in output and "PLAY RECAP" in output
    assert json.loads((tmp_path / "result").read_text())["errors"] == ["Wrong here", "Wrong there"]


def test_check_mode_says_what_would_change(start, tmp_path):
    task = {"name": "Write it", "copy": {"content": "new text", "dest": f"{tmp_path}/file"}}
    output = start([task], subprocess.PIPE, "--check", "--diff").communicate()[0]
    assert "+new text" in output and "[two] would change: Write it" in output and "Would change: one, two" in output


def test_a_terminal_shows_the_task_in_hand_and_ctrl_c_says_what_is_left(start, tmp_path):
    master, terminal = pty.openpty()
    with start(
        [TASKS[0], {"name": "Long work", "shell": f"touch {tmp_path}/{{{{ inventory_hostname }}}}; sleep 20"}], terminal
    ) as run:
        os.close(terminal)
        assert "\r\x1b[KQuiet work\r" in read_terminal(master, until="Long work")
        wait_for((tmp_path / "two").exists)  # Python drops a signal that comes while it forks.
        os.killpg(run.pid, signal.SIGINT)
        assert "The run was cut off. All is well." in read_terminal(master)
    os.close(master)


@pytest.mark.parametrize(
    ("columns", "shown"), [("", "fetching 25%, 3 GiB\n"), ("79", "\r\x1b[Kfetching █████░░░░░░░░░░░░░░░ 25%, 3 GiB\r")]
)
def test_a_download_has_a_bar_on_a_terminal_alone(monkeypatch, capsys, columns, shown):
    monkeypatch.setenv(_output.LIVE, columns)
    _output.show_progress("fetching 25%, 3 GiB")
    assert capsys.readouterr().out == shown
