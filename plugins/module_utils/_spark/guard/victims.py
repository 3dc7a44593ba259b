"""Whom the guard ends, and in which order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .cgroups import CGROUPS, Cgroup, find_container, find_units
from .workloads import WORKLOADS, Workload, registered

JOB_PREFIX = "sparkedge-job-"


@dataclass(frozen=True)
class Victim:
    name: str
    role: str
    cgroup: Cgroup
    workload: Workload | None = None


def victims(workloads: Path = WORKLOADS, cgroups: Path = CGROUPS) -> Iterator[Victim]:
    """Everything of ours that runs, the cheapest loss first: downloads and probes, a starting engine, the newest.

    Size plays no part, because GPU memory is charged to no process and no cgroup.
    """
    for cgroup in find_units(f"{JOB_PREFIX}*.service", cgroups):
        yield Victim(cgroup.path.stem, "job", cgroup)
    for workload in registered(workloads):
        if container := find_container(workload.container_id, cgroups):
            role = "starting engine" if workload.kind == "engine" and workload.starting else workload.kind
            yield Victim(workload.name, role, container, workload)
