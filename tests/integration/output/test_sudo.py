"""The edge's role with a password, on a host whose `sudo` prompts as sudo-rs does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab.system import CHECKOUT

SUDO = """#!/bin/sh
while [ "$1" != -p ]; do shift; done
printf '{prompt}' "$2" >&2
read -r password && [ "$password" = sesame ] && echo "${{0##*/}}" >> "${{0%/*}}/used" && shift 4 && exec "$@"
"""
CLASSIC, RUST = "%s", "[sudo: %s] Password: "


@pytest.mark.parametrize(
    ("programs", "variables", "used"),
    [
        ({"sudo": RUST, "sudo.ws": CLASSIC}, "", "sudo.ws"),
        ({"sudo": CLASSIC}, "", "sudo"),
        ({"own": CLASSIC, "sudo.ws": CLASSIC}, "ansible_become_exe=own", "own"),
        ({"own": CLASSIC, "sudo.ws": CLASSIC}, "ansible_sudo_exe=own", "own"),
    ],
)
def test_the_password_reaches_a_sudo_whose_prompt_ansible_knows(tmp_path, programs, variables, used):
    for name, prompt in programs.items():
        (tmp_path / name).write_text(SUDO.format(prompt=prompt))
        (tmp_path / name).chmod(0o755)
    host = f"one ansible_connection=local ansible_python_interpreter={sys.executable} ansible_become_password=sesame"
    (tmp_path / "hosts").write_text(f"{host} {variables}\n")
    (tmp_path / "play.yml").write_text(
        "- {hosts: one, become: true, gather_facts: false, tasks: "
        "[import_role: {name: sparkedge.inference.edge_nginx, tasks_from: status}]}"
    )
    done = subprocess.run(
        [Path(sys.executable).with_name("ansible-playbook"), "-i", tmp_path / "hosts", tmp_path / "play.yml"],
        cwd=CHECKOUT,
        env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "ANSIBLE_BECOME_ALLOW_SAME_USER": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert set((tmp_path / "used").read_text().split()) == {used}
