"""An engine: one release on one port. Its record is under /run, so a reboot forgets it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..._shared.copies import COPIES, read_kept, remove_kept, write_kept
from ..._shared.files import as_document, read_document
from ..._shared.http import Endpoint
from ..._shared.paths import RUNTIME
from ..._shared.process import attempt
from ..._shared.systemd import is_running
from .key import read_key
from .locks import locked

ENGINES = RUNTIME / "engines"
STARTING, SERVING, DRAINING, FOLLOWING = "starting", "serving", "draining", "following"
SUSPECTED = "suspected"  # of hanging. It gets no new requests until it shows life.
FAILED = "failed"  # dead or hung, and waiting for the supervisor
IN_SERVICE = (SERVING, SUSPECTED)


@dataclass(frozen=True)
class Engine:
    name: str
    port: int
    release: str
    key_digest: str
    stage: str = STARTING
    since: float = 0.0
    epoch: str = ""  # tells one start of a group from the next
    container_id: str = ""

    @property
    def instance(self) -> str:
        return f"{self.name}-{self.port}"

    @property
    def unit(self) -> str:
        return f"sparkedge-engine@{self.instance}.service"

    @property
    def relay_unit(self) -> str:
        return f"sparkedge-relay@{self.instance}.service"

    @property
    def container(self) -> str:
        return f"sparkedge-{self.instance}"

    @property
    def record_file(self) -> Path:
        return ENGINES / f"{self.instance}.json"

    @property
    def environment_file(self) -> Path:
        return ENGINES / f"{self.instance}.env"

    @property
    def key(self) -> str:
        """The one that it was started with."""
        return read_key(self.environment_file) or read_key()

    def is_alive(self) -> bool:
        return is_running(self.unit)

    def endpoint(self, timeout: float) -> Endpoint:
        return Endpoint(f"http://127.0.0.1:{self.port}", self.key, timeout)

    def log(self, lines: int = 400, *limits: str) -> str:
        command = ("docker", "logs", "--tail", str(lines), *limits, self.container)
        return attempt(*command, timeout=10, merges=True).stdout.replace(self.key, "********")

    def saved(self, **changes: Any) -> Engine:
        with locked("records"):
            return replace(self, **changes)._write()

    def move_to(self, stage: str) -> bool:
        """False, and nothing changes, where a switch has taken this engine in hand since it was read."""
        with locked("records"):
            is_unchanged = find_engine(self.instance) == self
            if is_unchanged:
                replace(self, stage=stage)._write()
            return is_unchanged

    def drain(self) -> None:
        """One that the monitor has just failed stays so, or its failure would not be counted."""
        with locked("records"):
            if (now := find_engine(self.instance) or self).stage != FAILED:
                replace(now, stage=DRAINING)._write()

    def forget(self) -> None:
        with locked("records"):
            remove_kept(self.environment_file)
            remove_kept(self.record_file)

    def _write(self) -> Engine:
        write_kept(self.record_file, as_document(asdict(self)), 0o600)
        return self


def find_engine(instance: str) -> Engine | None:
    return read_kept(ENGINES / f"{instance}.json", read_engine)


def read_engine(file: Path) -> Engine | None:
    document = read_document(file)
    return Engine(**document) if document else None


def known_engines() -> list[Engine]:
    """Every engine that was started and not yet cleared away, dead ones too."""
    instances = {path.stem for folder in (ENGINES, ENGINES / COPIES) for path in folder.glob("*.json")}
    return list(filter(None, map(find_engine, sorted(instances))))


def live_engines() -> list[Engine]:
    return [engine for engine in known_engines() if engine.is_alive()]
