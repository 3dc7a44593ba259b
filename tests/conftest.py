import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def run_module(tmp_path_factory):
    """Run one of the collection's modules on this machine through real Ansible, and return its result."""

    def run(module, arguments, check=False, env=None):
        folder = tmp_path_factory.mktemp("play")
        saved = folder / "result.json"
        tasks = [
            {f"sparkedge.inference.{module}": arguments, "check_mode": check, "register": "r", "ignore_errors": True},
            {"ansible.builtin.copy": {"dest": str(saved), "content": "{{ r | to_json }}"}},
        ]
        (folder / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
        played = subprocess.run(
            [
                Path(sys.executable).with_name("ansible-playbook"),
                "-i",
                "localhost,",
                "-c",
                "local",
                folder / "play.json",
            ],
            cwd=ROOT,
            env={**os.environ, "ANSIBLE_PYTHON_INTERPRETER": sys.executable, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert played.returncode == 0, played.stdout + played.stderr
        return {**json.loads(saved.read_text()), "output": played.stdout + played.stderr}

    return run
