# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase

from ..module_utils._report.document import Host, join_report
from ..module_utils._shared.files import write_atomic
from ..plugin_utils._output import Result, said_once, show

OPTIONS = {"registered": {"type": "str", "required": True}, "dest": {"type": "path", "required": True}}
NAMES = ("inventory_hostname", "inventory_hostname_short", "ansible_host", "edge_nginx_domain", "spark_vllm_address")
SECRETS = ("spark_vllm_api_key", "spark_vllm_hf_token")
COLLECTION = Path(__file__).resolve().parents[2]


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(argument_spec=OPTIONS)
        variables, dest = task_vars or {}, Path(arguments["dest"])
        versions = {"collection": _collection_version(), "ansible_core": variables["ansible_version"]["full"]}
        report = join_report(list(_hosts(variables, arguments["registered"])), versions)
        if not self._task.check_mode:
            try:
                write_atomic(dest, json.dumps(report, indent=2) + "\n")
            except OSError as error:
                message = f"Cannot write {dest}: {error.strerror}. Name another file in sparkedge_report_file."
                return said_once({"failed": True, "msg": message}, self._task)
            show(f"The report is in {dest}. Keys, host names and addresses are masked. Read it before you send it.")
        stats = {"data": {"sparkedge_report": report}, "per_host": False, "aggregate": False}
        return {"changed": True, "dest": str(dest), "ansible_stats": stats}


def _hosts(variables: Result, registered: str) -> Iterator[Host]:
    """Also those that --limit leaves out, since a log may name them."""
    names = dict.fromkeys(name for group in ("spark", "edge") for name in variables["groups"].get(group, ()))
    for number, name in enumerate(names, 1):
        own = variables["hostvars"][name]
        result = own.get(registered) or {"msg": "It was left out of the run."}
        # SSH's complaint is left out, because it names users and jump hosts.
        fault = "It is unreachable." if result.get("unreachable") else result.get("msg")
        findings = result.get("findings") or {"unreadable": fault}
        yield Host(
            f"host {number}", [*_values(own, NAMES), *result.get("names", ())], [*_values(own, SECRETS)], findings
        )


def _values(variables: Mapping[str, Any], names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        with suppress(AnsibleError):  # A report needs no Vault password.
            yield str(variables.get(name) or "").strip()


def _collection_version() -> str:
    """An installed collection has a manifest, and a clone has galaxy.yml."""
    if (manifest := COLLECTION / "MANIFEST.json").exists():
        return str(json.loads(manifest.read_bytes())["collection_info"]["version"])
    return str(yaml.safe_load((COLLECTION / "galaxy.yml").read_bytes())["version"])
