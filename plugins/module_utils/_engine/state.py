"""Which releases should run. It is one file, replaced in one step, so a host always names one whole deployment."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field

from .._files import read_document, write_document
from .._paths import RUNTIME, STATE
from .release import by_name

STATE_FILE = STATE / "state.json"
STAGED_FILE = STATE / "staged.json"
HISTORY_LENGTH = 3


@dataclass(frozen=True)
class Target:
    """This host's part of a deployment."""

    releases: list[str] = field(default_factory=list)
    gapless: list[str] = field(default_factory=list)  # models whose old and new engines fit side by side
    rejected: list[str] = field(default_factory=list)  # releases that somebody rolled back from
    takes_over: str = ""  # a hand-made container that makes way

    def stage(self) -> None:
        write_document(STAGED_FILE, asdict(self))


@dataclass
class State:
    current: list[str] = field(default_factory=list)  # only ever releases that have passed their gate
    last_good: list[str] = field(default_factory=list)
    gapless: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    history: dict[str, list[str]] = field(default_factory=dict)  # each model's releases, the newest last
    failures: dict[str, int] = field(default_factory=dict)
    stopped_hand_made: str = ""  # a container that we stopped and have not yet replaced

    def commit(self, target: Target) -> None:
        if set(target.releases) != set(self.current):
            self.last_good, self.gapless = self.current, target.gapless
        self.current, self.rejected, self.failures = target.releases, target.rejected, {}
        self.stopped_hand_made = ""
        for name, release in by_name(self.current).items():
            earlier = [known for known in self.history.get(name, []) if known not in (release.id, *self.rejected)]
            self.history[name] = [*earlier, release.id][-HISTORY_LENGTH:]
        self.save()

    def note_stopped_hand_made(self, container: str) -> None:
        self.stopped_hand_made = container
        self.save()

    def count_failure(self, name: str, step: int = 1) -> None:
        self.failures[name] = self.failures.get(name, 0) + step
        self.save()

    def save(self) -> None:
        document = asdict(self)
        document["owed"] = document.pop("stopped_hand_made")
        write_document(STATE_FILE, document)


def load_state() -> State:
    document = read_document(STATE_FILE) or {}
    return State(stopped_hand_made=document.pop("owed", ""), **document)


def load_staged() -> Target:
    return Target(**(read_document(STAGED_FILE) or {}))


@contextmanager
def locked(name: str = "engines") -> Iterator[None]:
    """Whoever starts or stops an engine holds this lock, so engines start one at a time."""
    RUNTIME.mkdir(exist_ok=True)
    with (RUNTIME / f"{name}.lock").open("w") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
