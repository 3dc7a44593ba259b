"""Run a job template of awx/objects.yml as AWX does: through ansible-runner, in a folder that lasts for one job."""

from __future__ import annotations

import json
import shlex
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ansible_runner
from jinja2.sandbox import ImmutableSandboxedEnvironment

from lab.commands import LAB_VARIABLES
from lab.system import CHECKOUT
from tools import specs
from tools.shipping import User, copy_project

OBJECTS = specs.load_yaml((CHECKOUT / "awx/objects.yml").read_text())


@dataclass(frozen=True)
class Job:
    status: str
    output: str
    artifacts: dict[str, Any]
    changed: dict[str, int]
    # Every event, and the command with its environment: all that AWX would keep.
    record: str


def launch(
    template: str,
    inventory: Path,
    credentials: Mapping[str, Mapping[str, str]],
    answers: Mapping[str, object] | None = None,
    verbosity: int | None = None,
    cancel_if: Callable[[str], bool] = lambda output: False,
) -> Job:
    """`credentials` has the fields of each attached credential by its type, and `answers` those of the survey."""
    job = _named(OBJECTS["sparkedge_awx_job_templates"], template)
    assert set(answers or {}) <= {question["variable"] for question in job["survey"]}
    events: list[dict[str, Any]] = []

    def output() -> str:
        return "\n".join(event.get("stdout", "") for event in events)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_project(folder / "project")
        shutil.copytree(inventory, folder / "inventory")
        shutil.copy(LAB_VARIABLES, folder / "inventory/0-lab.yml")
        injected = [_injected(kind, fields) for kind, fields in credentials.items()]
        files = [_write(folder / f"env/variables-{n}", data) for n, data in enumerate([*injected, answers]) if data]
        (folder / "home").mkdir()
        runner = ansible_runner.run(
            private_data_dir=name,
            playbook=job["playbook"],
            cmdline=shlex.join(f"--extra-vars=@{file}" for file in files),
            envvars={
                **User(folder / "home").environment,
                "PWD": str(folder / "project"),
                "ANSIBLE_CONFIG": str(folder / "project/ansible.cfg"),
                # ansible/awx#14174: this wins over the project's ansible.cfg.
                "ANSIBLE_COLLECTIONS_PATH": str(folder / "requirements_collections"),
            },
            verbosity=verbosity,
            quiet=True,
            timeout=1800,
            event_handler=events.append,
            cancel_callback=lambda: cancel_if(output()),
        )
        command = (Path(runner.config.artifact_dir) / "command").read_text()
    stats: dict[str, Any] = next((event["event_data"] for event in events if event["event"] == "playbook_on_stats"), {})
    record = json.dumps(events) + command
    return Job(runner.status, output(), stats.get("artifact_data", {}), stats.get("changed", {}), record)


def _named(objects: list[dict[str, Any]], name: str) -> dict[str, Any]:
    return next(item for item in objects if item["name"] == f"sparkedge {name}")


def _injected(kind: str, fields: Mapping[str, str]) -> Mapping[str, object]:
    templates = _named(OBJECTS["sparkedge_awx_credential_types"], kind)["injectors"]["extra_vars"]
    return {name: ImmutableSandboxedEnvironment().from_string(text).render(fields) for name, text in templates.items()}


def _write(path: Path, variables: Mapping[str, object]) -> Path:
    """AWX marks names and text as unsafe, so that Ansible templates neither."""
    lines = (f"!unsafe {name}: {'!unsafe ' * isinstance(v, str)}{json.dumps(v)}\n" for name, v in variables.items())
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(lines))
    return path
