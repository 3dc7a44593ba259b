"""Find and end a whole container or unit through the kernel alone, since Docker may be stuck when memory is short."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")
CONTAINER_ID = "[0-9a-f]{64}"


@dataclass(frozen=True)
class Cgroup:
    hierarchy: Path
    path: Path

    def pids(self) -> set[int]:
        """Its processes, and those of the cgroups below it."""
        found: set[int] = set()
        for folder, _, _ in os.walk(self.path):
            with suppress(OSError):
                found.update(map(int, Path(folder, "cgroup.procs").read_bytes().split()))
        return found - {0}  # 0 stands for a process in another namespace, and kill(0) would mean ourselves.

    def kill(self) -> None:
        """SIGKILL, because vLLM ignores SIGTERM while it loads. It does not wait for the processes to go."""
        if not _write(self.path / "cgroup.kill", b"1"):
            self._kill_one_by_one()
        # Under cgroup v1 a paused container dies only once it is thawed.
        _write(self.hierarchy.parent / "freezer" / self.path.relative_to(self.hierarchy) / "freezer.state", b"THAWED")

    def _kill_one_by_one(self) -> None:
        """For cgroup v1 and kernels before 5.14. Each further pass catches the children forked during the last."""
        signalled: set[int] = set()
        while pids := self.pids() - signalled:
            for pid in pids:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            signalled |= pids


def kill_container(container_id: str, root: Path = CGROUPS) -> bool:
    """End every process of a container. False if it had none."""
    cgroup = find_container(container_id, root)
    if cgroup:
        cgroup.kill()
    return cgroup is not None


def find_container(container_id: str, root: Path = CGROUPS) -> Cgroup | None:
    """The cgroup of a running container."""
    if not re.fullmatch(CONTAINER_ID, container_id):
        return None
    return next((cgroup for cgroup in _places_of(container_id, root) if cgroup.pids()), None)


def find_units(pattern: str, root: Path = CGROUPS) -> list[Cgroup]:
    """The running system services whose names match. A user's services and a container's lie elsewhere."""
    for hierarchy in hierarchies(root):
        cgroups = [Cgroup(hierarchy, path) for path in hierarchy.glob(f"system.slice/{pattern}")]
        if running := [cgroup for cgroup in cgroups if cgroup.pids()]:
            return running
    return []


def hierarchies(root: Path = CGROUPS) -> list[Path]:
    """Where to look. cgroup v2 comes first, because its cgroup.kill ends everything in one step."""
    if (root / "cgroup.controllers").exists():
        return [root]
    return [root / name for name in ("unified", "systemd", "pids") if (root / name / "cgroup.procs").exists()]


def _places_of(container_id: str, root: Path) -> Iterator[Cgroup]:
    scope = f"docker-{container_id}.scope"
    for hierarchy in hierarchies(root):
        yield Cgroup(hierarchy, hierarchy / "system.slice" / scope)  # Docker's systemd driver
        yield Cgroup(hierarchy, hierarchy / "docker" / container_id)  # and its cgroupfs driver
    for hierarchy in hierarchies(root):  # Slower, for a daemon with a cgroup-parent of its own.
        for folder, children, _ in os.walk(hierarchy):
            for name in {scope, container_id}.intersection(children):
                yield Cgroup(hierarchy, Path(folder, name))


def _write(path: Path, value: bytes) -> bool:
    try:
        with path.open("r+b", buffering=0) as control:
            control.write(value)
    except OSError:
        return False
    return True
