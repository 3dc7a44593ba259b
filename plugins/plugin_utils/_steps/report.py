"""The one file for a bug report."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress

import yaml

from ...module_utils._report.document import Host, join_report
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.wire import Wire
from .._files import from_here, publish
from .._output import show, stats
from .._run import RESULT
from .._settings.variables import ROLES
from .._task import Task

NAMES = ("inventory_hostname", "inventory_hostname_short", "ansible_host", "edge_nginx_domain", "spark_vllm_address")
SECRETS = ("spark_vllm_api_key", "spark_vllm_hf_token")


def write(task: Task) -> Wire:
    versions = {"collection": _collection_version(), "ansible_core": task["ansible_version"]["full"]}
    report, file = (
        join_report(list(_hosts(task)), versions),
        from_here(task.text("sparkedge_report_file") or "sparkedge-report.json"),
    )
    if not task.is_dry:
        publish(file, json.dumps(report, indent=2) + "\n", "sparkedge_report_file")
        show(f"The report is in {file}. Keys, host names and addresses are masked. Read it before you send it.")
    return {"changed": True, "dest": str(file), **stats(sparkedge_report=report)}


def _hosts(task: Task) -> Iterator[Host]:
    """Also those that --limit leaves out, since a log may name them."""
    names = dict.fromkeys(name for group in ("spark", "edge") for name in task["groups"].get(group, ()))
    for number, name in enumerate(names, 1):
        result = task.of(name, RESULT) or {"msg": "It was left out of the run."}
        # SSH's complaint is left out, because it names users and jump hosts.
        fault = "It is unreachable." if result.get("unreachable") else result.get("msg")
        known_as = [*_values(task, name, NAMES), *result.get("names", ())]
        yield Host(
            f"host {number}", known_as, [*_values(task, name, SECRETS)], result.get("findings") or {"unreadable": fault}
        )


def _values(task: Task, host: str, names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        with suppress(SparkedgeError):  # A report needs no Vault password.
            yield str(task.of(host, name) or "").strip()


def _collection_version() -> str:
    """An installed collection has a manifest, and a clone has galaxy.yml."""
    collection = ROLES.resolve().parent
    if (manifest := collection / "MANIFEST.json").exists():
        return str(json.loads(manifest.read_bytes())["collection_info"]["version"])
    return str(yaml.safe_load((collection / "galaxy.yml").read_bytes())["version"])
