# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ansible.plugins.action import ActionBase

from ..module_utils._edge.identity.backup import as_backup, read_backup
from ..module_utils._edge.identity.identity import Identity
from ..module_utils._shared.errors import SparkedgeError
from ..plugin_utils._output import Result, said_once, show
from ..plugin_utils._private import place, save

OPTIONS = {"file": {"type": "str", "required": True}, "save": {"type": "str"}}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(argument_spec=OPTIONS)
        variables, name = task_vars or {}, arguments["file"].strip()
        try:
            if not name or place(name).is_dir():
                raise SparkedgeError("edge_nginx_backup_file must name a file, such as sparkedge-backup.json.")
            if arguments["save"]:
                answers = {
                    host: variables["hostvars"][host][arguments["save"]] for host in variables["ansible_play_hosts"]
                }
                return self._save(place(name), answers)
            edges = read_backup(next(filter(Path.exists, map(place, [name, f"./{name}"])), place(name)))
        except (SparkedgeError, OSError) as error:
            return said_once({"failed": True, "msg": str(error)}, self._task)
        own_first = sorted(edges, key=lambda host: host != variables["inventory_hostname"])
        return {"changed": False, "keyrings": [edges[host].pack() for host in own_first]}

    def _save(self, path: Path, answers: Mapping[str, Result]) -> Result:
        for host, answer in answers.items():
            if "keyring" not in answer:
                raise SparkedgeError(f"No backup was made, as {host} cannot be read. {answer.get('msg', '')}")
        edges = {host: Identity.unpack(answer["keyring"]) for host, answer in answers.items() if answer["keyring"]}
        if not edges:
            raise SparkedgeError("No edge has keys yet, so there is nothing to back up.")
        if not self._task.check_mode:
            if path.exists() and not _is_superseded(path, edges):
                moment = time.strftime("%Y%m%dT%H%M%S", time.gmtime(path.stat().st_mtime))
                kept = path.replace(path.with_name(f"{path.stem}.{moment}{path.suffix}"))
                show(f"The earlier file holds what no edge has now. It is kept as {kept}.")
            save(path, as_backup(edges))
            show(f"The backup of {', '.join(edges)} is {path}. It holds every key, so keep a copy in a private place.")
        return {"changed": True, "dest": str(path)}


def _is_superseded(path: Path, edges: Mapping[str, Identity]) -> bool:
    """Not by an edge that has started afresh, or that has lost its authority."""
    with suppress(SparkedgeError):
        now = {(each.keyring.id, kept) for each in edges.values() for kept in (each.authority, "")}
        return all((each.keyring.id, each.authority) in now for each in read_backup(path).values())
    return False
