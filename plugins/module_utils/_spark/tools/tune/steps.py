"""What tune.yml asks of a Spark."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from typing import Any

from ...._shared import run_lock
from ...._shared.errors import SparkedgeError
from ...._shared.model.planned import HostPlan, Member, Sizing
from ...._shared.model.wire import Wire, build
from ...agent.grades import find_grades
from ...agent.pauses import find_pause
from ...agent.progress import last_said
from ...agent.release import RENAMED, Release, by_name, engine_of
from ...agent.settings import needed_settings
from ...agent.state import load_state
from ...agent.trace import last_start_seconds
from ...deploy.agent import install_agent
from ...deploy.options import Host
from ...deploy.stage import Builder, write_release
from ...job import Job
from . import worker
from .figures import REPEATS, loads_of

ASSUMED_START_SECONDS = 600
ASSUMED_TOKENS_PER_SECOND = 30


def begin(model: str, load: Wire, units: dict[str, str], check_mode: bool) -> Wire:
    """The model's release, and about how long one start and one measurement take."""
    release = _current(model)
    grades = find_grades(release)
    if pause := find_pause(model):
        raise SparkedgeError(f"{model} is {pause.describe()}\nRun resume.yml first.")
    tokens = REPEATS * sum(one.rounds * one.output_tokens * one.streams**0.5 for one in loads_of(**load))
    return {
        "changed": install_agent(units, check_mode)["changed"],
        "release": release.id,
        "start_seconds": last_start_seconds(model) or ASSUMED_START_SECONDS,
        "load_seconds": tokens / ((grades and grades.tokens_per_second) or ASSUMED_TOKENS_PER_SECOND),
    }


def prepare(model: str, check_mode: bool, **params: Any) -> Wire:
    """Write a candidate's release, under an ID that no deployment has. prune.yml removes it."""
    host, plan = Host.from_wire(params), params["plan"]
    (planned,) = (one for one in HostPlan.from_wire(plan).models if one.name == model)
    (sizing,) = (build(Sizing, forecast) for forecast in plan["forecasts"] if forecast["name"] == model)
    members = {host.name: Member.from_wire(plan["models"], params["images"])}
    release, compose = Builder(host, needed_settings().address, members).build(planned, sizing)
    if engine_of(release.id) == engine_of(_current(model).id):
        raise SparkedgeError("It is what runs now, or an entry that was rolled back from.")
    release = replace(release, id=f"{release.id}{RENAMED}trial")
    if not check_mode:
        write_release(release, compose)
    return {"release": release.id, "is_gapless": sizing.gapless}


def conduct(trials: list[Wire], load: Wire, wait: int, rejoin: bool = False) -> Wire:
    job = Job.find("tune", run_lock.this_run())
    if not rejoin:
        request = {"run": run_lock.this_run(), "settings": asdict(needed_settings()), "trials": trials, "load": load}
        with job.control():
            job.remove()
            job.start(worker, request, "Trials of a model's alternatives")
    has_ended = job.wait(time.monotonic() + wait)
    outcomes = job.read("outcome").get("trials", {})
    if not has_ended:
        progress = f"{len(outcomes)} of {len(trials)} tried. {last_said()}"
        return {"finished": False, "progress": progress, "rejoin": {"rejoin": True}}
    cause = "the memory guard" if job.was_ended_by_guard() else "a kill or a reboot"
    cut_off = {"error": f"The trials were cut off by {cause}. {job.log()}".strip()}
    job.remove()
    return {"changed": True, "outcomes": {one["name"]: outcomes.get(one["name"], cut_off) for one in trials}}


def _current(model: str) -> Release:
    return by_name(load_state().current)[model]
