"""What an edge gives its owner: sheets, backups, token counts, and the clients' settings."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...module_utils._edge.clients.handover import terms
from ...module_utils._edge.identity.backup import as_backup, read_backup
from ...module_utils._edge.identity.identity import Identity
from ...module_utils._edge.usage.usage import present
from ...module_utils._shared.budget.report import table
from ...module_utils._shared.coerce import as_list, as_text
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.wire import Wire
from .._files import from_here, place, publish, save
from .._output import show, stats
from .._run import IDENTITIES, RESULT
from .._task import Task


def tell_of_keys(task: Task) -> Wire:
    clients = task[RESULT]["clients"]
    for kind in ("added", "changed", "revoked"):
        show(f"{kind.title() + ':':<9}{', '.join(clients[kind]) or 'nobody'}")
    return stats(sparkedge_keys={task.host: clients})


def tell_of_restore(task: Task) -> Wire:
    advice = "" if "summary" in task[RESULT] else " Run site.yml to serve with them."
    show(f"{task.host} {'would have' if task.is_dry else 'has'} the backup's keys, authority and counts.{advice}")
    return {}


def write_sheets(task: Task) -> Wire:
    names = [
        as_text(name, "edge_nginx_handover") for name in as_list(task["edge_nginx_handover"], "edge_nginx_handover")
    ]
    sheets = task.on_edge("sheets", names=names)["sheets"]
    paths = {name: place(f"{task['edge_nginx_handover_dir']}/sparkedge-handover-{name}.txt") for name in sheets}
    for name, sheet in sheets.items():
        save(paths[name], sheet)
    return {"paths": {name: str(path) for name, path in paths.items()}}


def tell_of_sheets(task: Task) -> Wire:
    """The task before has no_log, which would hide a mistake too."""
    if error := task[RESULT].get("msg"):
        raise SparkedgeError(error)
    for name, path in task[RESULT]["paths"].items():
        show(f"The sheet for {name} is {path}. It holds the key, so send it privately.")
    return stats(sparkedge_sheets=task[RESULT]["paths"])


def read_cards(task: Task) -> Wire:
    return task.on_edge("team")


def list_clients(task: Task) -> Wire:
    """From the first edge that answers. The status says whether they agree."""
    answers = task.results(RESULT)
    if not (edge := next((host for host, answer in answers.items() if "cards" in answer), None)):
        raise SparkedgeError("No edge answers, so the clients cannot be listed.")
    cards = answers[edge]["cards"]
    rows = [{"Client": name, **terms(card)} for name, card in cards.items()]
    show(table(list(rows[0]), [list(row.values()) for row in rows], words=len(rows[0])))
    return {"edge": edge, **stats(sparkedge_team=cards)}


def try_clients(task: Task) -> Wire:
    values = {name: task[f"edge_nginx_{name}"] for name in ("backends", "engine_key", "clients")}
    tried = task.on_edge("try_clients", values=values)
    show(tried["report"])
    return stats(sparkedge_clients={tried["url"]: tried["models"]})


def count(task: Task) -> Wire:
    return task.on_edge("count", first_day=task["edge_nginx_usage_from"], last_day=task["edge_nginx_usage_to"])


def report_usage(task: Task) -> Wire:
    """An edge that was off, or is new, lacks some counts."""
    answers = task.results(RESULT)
    counted = {host: answer for host, answer in answers.items() if "tallies" in answer}
    if not counted:
        raise SparkedgeError(min(answers.values(), key=lambda answer: "unreachable" in answer)["msg"])
    usage, name = present(list(counted.values())), task.text("edge_nginx_usage_file")
    sheet, page = from_here(name), from_here(f"{name.removesuffix('.csv')}.html")
    if not task.is_dry:
        publish(sheet, usage["csv"], "edge_nginx_usage_file")
        publish(page, usage["page"], "edge_nginx_usage_file")
    left_out = [f"{host} gave no counts, so any that it alone has are left out." for host in answers.keys() - counted]
    show("\n".join([usage["table"], "", *left_out, f"By day: {sheet}", f"Chart:  {page}"]))
    return {"changed": True, **stats(sparkedge_usage=usage["rows"])}


def back_up(task: Task) -> Wire:
    path, answers = place(backup_name(task)), task.results(IDENTITIES)
    for host, answer in answers.items():
        if "identity" not in answer:
            raise SparkedgeError(f"No backup was made, as {host} cannot be read. {answer.get('msg', '')}")
    edges = {host: Identity.unpack(answer["identity"]) for host, answer in answers.items() if answer["identity"]}
    if not edges:
        raise SparkedgeError("No edge has keys yet, so there is nothing to back up.")
    if not task.is_dry:
        if path.exists() and not _is_superseded(path, edges):
            moment = time.strftime("%Y%m%dT%H%M%S", time.gmtime(path.stat().st_mtime))
            kept = path.replace(path.with_name(f"{path.stem}.{moment}{path.suffix}"))
            show(f"The earlier file holds what no edge has now. It is kept as {kept}.")
        save(path, as_backup(edges))
        show(f"The backup of {', '.join(edges)} is {path}. It holds every key, so keep a copy in a private place.")
    return {"changed": True, "dest": str(path)}


def backup_name(task: Task) -> str:
    if not (name := task.text("edge_nginx_backup_file")) or place(name).is_dir():
        raise SparkedgeError("edge_nginx_backup_file must name a file, such as sparkedge-backup.json.")
    return name


def _is_superseded(path: Path, edges: Mapping[str, Identity]) -> bool:
    """Not by an edge that has started afresh, or that has lost its authority."""
    with suppress(SparkedgeError):
        now = {(each.keyring.id, kept) for each in edges.values() for kept in (each.authority, "")}
        return all((each.keyring.id, each.authority) in now for each in read_backup(path).values())
    return False
