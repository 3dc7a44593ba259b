"""All that the switch, the supervisor and the waking do to a Spark, and learn from it. They only decide."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Protocol

from .engine import DRAINING, IN_SERVICE, Engine
from .progress import Clock, wait_until
from .release import Release
from .room import Awake
from .settings import Settings
from .state import State


class Host(Protocol):
    """`SystemHost` is the real one, and tests/simulation has another."""

    settings: Settings
    clock: Clock

    # Its records, which outlive a reboot.
    def release(self, release_id: str) -> Release: ...
    def state(self) -> State: ...
    def save(self, state: State) -> None: ...
    def key(self) -> str: ...
    def save_key(self, key: str) -> None: ...
    def probation(self) -> Mapping[str, float]: ...
    def save_probation(self, began: Mapping[str, float]) -> None: ...
    def is_paused(self, model: str) -> bool: ...

    # What it has now.
    def engines(self) -> list[Engine]: ...
    def is_alive(self, engine: Engine) -> bool: ...
    def has_requests(self, engine: Engine) -> bool: ...
    def use_of(self, engine: Engine) -> Awake: ...
    def has_room(self, release: Release) -> bool: ...
    def lacks(self, release: Release) -> str: ...

    def start(self, release: Release, port: int, key: str, is_trial: bool = False) -> Engine:
        """Start the release, gate it, and open its port, unless it is a trial. On failure nothing of it is left."""

    def close_port(self, engine: Engine) -> None:
        """To new connections. The engine's stage becomes DRAINING."""

    def stop(self, engine: Engine) -> None: ...
    def remove_strays(self) -> None: ...
    def say(self, text: str) -> None: ...
    def record(self, kind: str, subject: str, summary: str, **details: str) -> None: ...

    def by_name(self, release_ids: Iterable[str]) -> dict[str, Release]:
        return {release.name: release for release in map(self.release, release_ids)}

    def retire(self, engine: Engine) -> None:
        """Turn new connections away, let the open ones finish, and stop."""
        if engine.stage in (*IN_SERVICE, DRAINING) and self.is_alive(engine):
            self.say(f"{engine.name}: draining")
            self.close_port(engine)
            wait_until(lambda: not self.has_requests(engine), self.settings.drain_seconds, clock=self.clock)
        self.stop(engine)
