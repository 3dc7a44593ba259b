"""The memory guard, and its pictures."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._shared.model.wire import Wire
from .._files import from_here, publish
from .._output import show
from .._settings.variables import unit_files
from .._task import Task


def install(task: Task, is_wanted: bool = True) -> Wire:
    settings = {name: task[f"spark_guard_{name}"] for name in ("floor_gib", "meminfo", "metrics_dir", "webhook_url")}
    return task.on_spark("deploy.guard.set_guard", is_wanted=is_wanted, units=unit_files("spark_guard"), **settings)


def fetch_pictures(task: Task) -> Wire:
    drawn, folder = task.on_spark("tools.watch.gallery.draw_records"), from_here(task["spark_guard_pictures_dir"])
    for name, picture in () if task.is_dry else drawn["pictures"].items():
        publish(folder / task.host / Path(name).name, picture, "spark_guard_pictures_dir")
    show(f"{len(drawn['pictures'])} pictures in {folder / task.host}")
    return {"changed": bool(drawn["pictures"]), "warnings": drawn.get("warnings", [])}
