"""What the host's programs need to know when no controller is there."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..._shared.copies import read_kept, write_kept
from ..._shared.errors import SparkedgeError
from ..._shared.files import as_document, read_document
from ..._shared.paths import CONFIG

SETTINGS_FILE = CONFIG / "engines.json"
FORMAT = 2


@dataclass(frozen=True)
class Settings:
    address: str
    gpu: bool
    unified_memory: bool
    floor_gib: float
    drain_seconds: int
    memory_wait_seconds: int
    start_seconds: int
    gate_seconds: int
    hang_seconds: int
    restart_limit: int
    restart_delay_seconds: int
    allowed_networks: list[str] = field(default_factory=list)
    ssh_ports: list[int] = field(default_factory=list)
    replicated: list[str] = field(default_factory=list)  # the models that another Spark serves too
    budgets_gib: float = 0.0  # what the running engines' budgets may add up to
    wake_seconds: int = 540
    wake_requests: int = 64

    def has_given_up(self, failures: int) -> bool:
        return failures > self.restart_limit

    def may_restart(self, failures: int, seconds_down: float) -> bool:
        delay = self.restart_delay_seconds * 2 ** (failures - 1) if failures else 0
        return not self.has_given_up(failures) and seconds_down >= delay

    def save(self) -> None:
        write_kept(SETTINGS_FILE, as_document(asdict(self), FORMAT))


def read_settings(file: Path) -> Settings | None:
    document = read_document(file, FORMAT, {1: lambda first: {**first, "replicated": []}})
    return Settings(**document) if document else None


def find_settings() -> Settings | None:
    """For a run, which writes a damaged file anew."""
    return read_kept(SETTINGS_FILE, read_settings)


def load_settings() -> Settings | None:
    return find_settings() or read_settings(SETTINGS_FILE)


def needed_settings() -> Settings:
    if settings := load_settings():
        return settings
    raise SparkedgeError(f"{SETTINGS_FILE} is missing, so no engine stops or starts. Run site.yml, which writes it.")
