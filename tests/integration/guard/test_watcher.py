"""bin/spark-watch with a bare Python. Stand-ins for ssh and ping break the link; molecule/guard uses real SSH."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

WATCH = Path(__file__).parents[3] / "bin" / "spark-watch"
SSH = """#!/bin/sh
[ "$1" = -G ] && exec echo hostname 127.0.0.1
[ -e refuse ] && echo 'Connection refused' >&2 && exit 255
echo $$ >session
for command; do :; done
eval "exec $command"
"""
PING = """#!/bin/sh
for address; do :; done
[ "$address" = 127.0.0.1 ] && [ ! -e off ]
"""


@pytest.fixture
def watcher(tmp_path):
    for name, script in (("ssh", SSH), ("ping", PING)):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    with subprocess.Popen(
        [sys.executable, "-I", "-S", WATCH, "alias", "--csv=seen.csv", "--interval=0.1"],
        cwd=tmp_path,
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield process
        process.terminate()


def expect(watcher, words):
    deadline = time.monotonic() + 120
    while words not in (line := watcher.stdout.readline()):
        assert line and time.monotonic() < deadline


def test_a_freeze_a_power_cut_and_the_return(watcher, tmp_path):
    expect(watcher, "available")
    session = int((tmp_path / "session").read_text())
    os.kill(session, signal.SIGSTOP)
    expect(watcher, "answers ping but not SSH")
    os.kill(session, signal.SIGCONT)
    expect(watcher, "available")
    assert int((tmp_path / "session").read_text()) == session

    (tmp_path / "off").touch()
    (tmp_path / "refuse").touch()
    os.kill(session, signal.SIGKILL)
    expect(watcher, "down (Connection refused)")
    (tmp_path / "refuse").unlink()
    expect(watcher, "available")

    watcher.terminate()
    expect(watcher, "Drew seen.csv as seen.svg")
    assert watcher.wait(60) == 0
    rows = list(csv.DictReader((tmp_path / "seen.csv").read_text().splitlines()))
    assert {row["state"] for row in rows} == {"up", "no_ssh", "down"}
    assert 0 < float(rows[-1]["available_gib"]) < float(rows[-1]["total_gib"])
    assert "SSH gave no answer" in (tmp_path / "seen.svg").read_text()


def test_another_programs_file_is_left_alone(tmp_path):
    (tmp_path / "prices.csv").write_text("name,price\n")
    command = [sys.executable, WATCH, "alias", "--ssh=false", "--csv", tmp_path / "prices.csv"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "not a recording" in done.stderr
    assert (tmp_path / "prices.csv").read_text() == "name,price\n"
