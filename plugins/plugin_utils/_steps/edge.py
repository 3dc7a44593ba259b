"""The edge's site. With other edges, a step first names them, and is taken again with what they know."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...module_utils._edge.identity.backup import read_backup
from ...module_utils._edge.site import page
from ...module_utils._edge.site.variables import SETTINGS as SITE_SETTINGS
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.wire import Wire
from .._files import place
from .._run import IDENTITIES, SETTINGS, STEP, Run
from .._settings.variables import ROLES
from .._task import Task
from .settings import warn_of_unknown_variables
from .team import backup_name


def check(task: Task, has_asked: bool = False) -> Wire:
    return _site(task, "check", has_asked, only_checks=True)


def serve(task: Task, has_asked: bool = False) -> Wire:
    return _site(task, "serve", has_asked)


def check_keys(task: Task, has_asked: bool = False) -> Wire:
    return _site(task, "check_keys", has_asked, only_checks=True, keys_only=True)


def apply_keys(task: Task, has_asked: bool = False) -> Wire:
    return _site(task, "apply_keys", has_asked, keys_only=True)


def restore(task: Task, has_asked: bool = False) -> Wire:
    name = backup_name(task)
    try:
        edges = read_backup(next(filter(Path.exists, map(place, [name, f"./{name}"])), place(name)))
    except OSError as error:
        raise SparkedgeError(str(error)) from error
    own_first = sorted(edges, key=lambda host: host != task.host)
    return _site(task, "restore", has_asked, keys_only=True, backup=[edges[host].pack() for host in own_first])


def identity(task: Task) -> Wire:
    return task.on_edge("identity")


def retire(task: Task) -> Wire:
    return task.on_edge("retire", **task[STEP]["retirements"][task["item"]])


def _site(
    task: Task,
    step: str,
    has_asked: bool,
    only_checks: bool = False,
    keys_only: bool = False,
    backup: Sequence[Wire] = (),
) -> Wire:
    warn_of_unknown_variables(task)
    run, edges = Run(task), task["edge_nginx_hosts"]
    everyone = [*edges, *(run.memory.former if run.uses_groups else ())]
    others = everyone if len(everyone) > 1 else []
    told = {"step": f"edge.{step}", "edges_to_ask": [host for host in others if host in task["groups"]["all"]]}
    if others and not has_asked:
        return {**told, "is_pending": True, "must_ask": True}
    answers = {one["item"]: one["identity"] for one in task.items(IDENTITIES) if others and "identity" in one}
    peers = {
        "identities": list(answers.values()),
        "silent": [host for host in others if host not in (task.host, *answers)],
        "run_now": len(edges) > 1 and not task["__sparkedge_turn"],
        "has_served": run.uses_groups and (bool(run.memory.remembered) or run.memory.is_of_earlier_release),
        "backup": backup,
    }
    values = _values(task, run, keys_only)
    result = task.on_edge("serve", values=values, peers=peers, keys_only=keys_only, only_checks=only_checks)
    if only_checks:
        return {"warnings": result.get("warnings", [])}
    is_pending = bool(result.get("packages") or result.get("needs_keyrings")) and not task.is_dry
    return {**result, **told, "is_pending": is_pending, "heard": list(answers)}


def _values(task: Task, run: Run, keys_only: bool) -> Wire:
    values = {name: task[f"edge_nginx_{name}"] for name in SITE_SETTINGS}
    values.update(router=(ROLES / "edge_nginx/files/router.js").read_text(), is_rollback=run.is_rollback)
    values["page_files"] = {name: (ROLES / "edge_nginx/files/page" / name).read_text("utf-8") for name in page.FILES}
    if run.uses_groups:
        values.update(
            disabled_models=_disabled_models(task, run), makes_first_key=not keys_only and _is_first(task, run)
        )
    if "site" in (step := task[STEP] or {}):
        key, *others = run.keys_with(step["key_digests"]) or [""]
        values.update(step["site"], engine_key=key, other_engine_keys=others)
    return values


def _disabled_models(task: Task, run: Run) -> list[str]:
    """A key may name them, though nothing serves them."""
    asked = [entry for one in task.results(SETTINGS, run.sparks).values() for entry in one.get("entries", ())]
    deployed = [model for report in run.reports.values() for model in report.get("models", ())]
    disabled = [one for one in (*asked, *deployed) if not one["enabled"]]
    return [name for one in disabled for name in (one["name"], *one["served_names"], *one["adapters"])]


def _is_first(task: Task, run: Run) -> bool:
    """Whether no client can have the engines' key already."""
    with suppress(SparkedgeError):  # A key that this run cannot read is still a key that is set.
        given = [task.of(host, name) for host in run.sparks for name in ("spark_vllm_api_key", "spark_vllm_take_over")]
        return not (any(str(value or "").strip() for value in given) or run.memory.is_of_earlier_release)
    return False
