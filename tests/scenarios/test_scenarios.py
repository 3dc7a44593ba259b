"""Each molecule scenario as one test. With LAB_CORE_ONLY, only the tests that are marked `core` run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from lab import commands
from lab.system import CHECKOUT

CORE_ONLY = bool(os.environ.get("LAB_CORE_ONLY"))
# The lanes run side by side in one lab, so they share no host. All that takes or watches real memory is in the first.
LANES = (("models", "default", "guard"), ("faults", "gb10", "upgrade"), ("edge", "fleet", "shipped"))


def has_core(name):
    return any("mark.core" in file.read_text() for file in CHECKOUT.glob(f"molecule/{name}/tests/test_*.py"))


SCENARIOS = [
    pytest.param(name, marks=pytest.mark.xdist_group(f"lane{number}"))
    for number, lane in enumerate(LANES)
    for name in lane
    if not CORE_ONLY or has_core(name)
]


def test_every_scenario_has_a_lane():
    assert sorted(path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml")) == sorted(sum(LANES, ()))


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, capfd):
    command = [Path(sys.executable).with_name("molecule"), "test", "--scenario-name", name]
    environment = {**os.environ, **commands.ansible_environment(), "PYTEST_ADDOPTS": "-m core" if CORE_ONLY else ""}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    lines = []
    # A scenario takes minutes, so its output is shown as it comes. pytest-xdist passes on only standard error.
    with capfd.disabled(), subprocess.Popen(command, cwd=CHECKOUT, env=environment, **pipes) as molecule:
        for line in molecule.stdout:
            os.write(2, f"[{name}] ".encode() + line)
            lines.append(line.decode(errors="replace"))
    output = re.sub(r"\x1b\[[\d;]*m", "", "".join(lines))
    summary = output.partition("short test summary info")[2][:1500] or output[-3000:]
    assert molecule.returncode == 0, f"{summary}\nTo repeat it, run `make scenario NAME={name}`."
