"""Which releases should run. It is one file, replaced in one step, so a host always names one whole deployment."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ..._shared.copies import read_kept, write_kept
from ..._shared.files import as_document, read_document
from ..._shared.model.history import History
from ..._shared.paths import STATE
from ..guard.incidents import record
from .engine import FAILED, IN_SERVICE, known_engines
from .release import by_name, engine_of, is_lost, model_of

STATE_FILE = STATE / "state.json"
STAGED_FILE = STATE / "staged.json"
BEFORE_FILE = STATE / "before.json"  # the state as the last run found it
DEPLOYMENTS_FILE = STATE / "deployments.json"
HISTORY_LENGTH = 3
PAST_THE_GATE = (*IN_SERVICE, FAILED)


@dataclass(frozen=True)
class Target:
    """This host's part of a deployment."""

    releases: list[str] = field(default_factory=list)
    gapless: list[str] = field(default_factory=list)  # models whose old and new engines fit side by side
    rejected: list[str] = field(default_factory=list)  # releases that somebody rolled back from
    takes_over: str = ""  # a hand-made container that makes way

    def stage(self) -> None:
        write_kept(STAGED_FILE, as_document(asdict(self)))


@dataclass
class State:
    current: list[str] = field(default_factory=list)  # only ever releases that have passed their gate
    last_good: list[str] = field(default_factory=list)
    gapless: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)
    history: dict[str, list[str]] = field(default_factory=dict)  # each model's releases, the newest last
    failures: dict[str, int] = field(default_factory=dict)
    stopped_hand_made: str = ""  # a container that we stopped and have not yet replaced

    def advance(self, target: Target, failures: Mapping[str, int] | None = None) -> None:
        if set(target.releases) != set(self.current):
            self.last_good, self.gapless = self.current, target.gapless
        self.current, self.rejected, self.failures = target.releases, target.rejected, dict(failures or {})
        self.stopped_hand_made = ""
        for release in self.current:
            name = model_of(release)
            earlier = [
                known
                for known in self.history.get(name, [])
                if engine_of(known) != engine_of(release) and known not in self.rejected
            ]
            self.history[name] = [*earlier, release][-HISTORY_LENGTH:]

    def earlier(self) -> dict[str, str]:
        """By model, the release before its current one."""
        names = map(model_of, self.current)
        return {name: self.history[name][-2] for name in names if len(self.history.get(name, ())) > 1}

    def save(self, file: Path | None = None) -> None:
        document = asdict(self)
        document["owed"] = document.pop("stopped_hand_made")
        write_kept(file or STATE_FILE, as_document(document))


def load_state() -> State:
    """A record that is lost is no order to stop anything: the engines that serve then stand for it."""
    engines = known_engines()
    state = find_state(STATE_FILE) or State([engine.release for engine in engines if engine.stage in PAST_THE_GATE])
    # A release that is lost must not hold up the others, and the next run deploys its model anew.
    running = {engine_of(engine.release) for engine in engines}
    return replace(
        state,
        current=[one for one in state.current if engine_of(one) in running or not is_lost(one)],
        last_good=_present(state.last_good),
        rejected=_present(state.rejected),
        history={name: _present(releases) for name, releases in state.history.items()},
    )


def _present(release_ids: list[str]) -> list[str]:
    return [one for one in release_ids if not is_lost(one)]


def mend_state() -> None:
    """Write such a state down, so that it outlives a reboot."""
    if find_state(STATE_FILE) is None and (state := load_state()).current:
        if STATE_FILE.exists():
            STATE_FILE.replace(STATE_FILE.with_suffix(".damaged"))
        mended = State()
        mended.advance(Target([one.id for one in by_name(state.current).values()]))
        mended.save()
        record("record", STATE_FILE.name, f"{STATE_FILE} was missing or damaged, and now names the engines that serve.")


def find_state(file: Path) -> State | None:
    return read_kept(file, read_state)


def read_state(file: Path) -> State | None:
    document = read_document(file)
    return State(stopped_hand_made=document.pop("owed", ""), **document) if document else None


def find_staged() -> Target | None:
    return read_kept(STAGED_FILE, read_target)


def read_target(file: Path) -> Target | None:
    document = read_document(file)
    return Target(**document) if document else None


def load_staged() -> Target:
    staged = find_staged() or Target()
    return replace(staged, releases=_present(staged.releases))


def load_history() -> History:
    """Any other Spark has it too, and with none the next run begins a new one."""
    return read_kept(DEPLOYMENTS_FILE, read_history) or History()


def read_history(file: Path) -> History | None:
    document = read_document(file)
    return History.from_wire(document) if document else None


def keep_history(history: History) -> None:
    if history != load_history():
        write_kept(DEPLOYMENTS_FILE, as_document(history.to_wire()))
