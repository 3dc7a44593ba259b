"""What systemd runs before and after every engine, whoever started or stopped it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.files import write_atomic
from ..._shared.process import run
from ..._shared.systemd import is_running, journal, systemctl
from ..guard.cgroups import kill_container
from ..guard.workloads import Workload, register, unregister
from .engine import STARTING, Engine
from .firewall import sync_firewall
from .key import read_key
from .release import RELEASES
from .settings import Settings

GUARD_UNIT = "sparkedge-guard.service"


def start_unit(engine: Engine) -> None:
    """systemctl says only that a hook failed, and the unit discards its output. So `admit` leaves its reason."""
    try:
        systemctl("start", engine.unit)
    except SparkedgeError as error:
        note = _refusal_file(engine)
        reason = note.read_text("utf-8") if note.exists() else f"{error}\n{journal(engine.unit)}"
        note.unlink(missing_ok=True)
        raise SparkedgeError(reason) from error


def admit(engine: Engine, settings: Settings) -> None:
    _refusal_file(engine).unlink(missing_ok=True)
    try:
        _create_guarded(engine, settings)
    except SparkedgeError as error:
        key = read_key()  # Compose may quote the file that holds it.
        write_atomic(_refusal_file(engine), str(error).replace(key, "********") if key else str(error), 0o600)
        raise


def _refusal_file(engine: Engine) -> Path:
    return engine.environment_file.with_suffix(".refusal")


def _create_guarded(engine: Engine, settings: Settings) -> None:
    """Put the firewall and the guard in place while the container exists but does not yet run."""
    if not is_running(GUARD_UNIT):
        raise SparkedgeError(f"No engine starts without the memory guard. Run `systemctl start {GUARD_UNIT}`.")
    engine = engine.saved(stage=STARTING)
    sync_firewall(settings)
    folder = str(RELEASES / engine.release)
    run("docker", "compose", "--project-directory", folder, "up", "--no-start", "--force-recreate", timeout=240)
    container_id = run("docker", "inspect", "--format", "{{.Id}}", engine.container).strip()
    tell_guard(engine.saved(container_id=container_id))


def dismiss(engine: Engine) -> None:
    """A stuck Docker daemon must not leave the container, and its memory, behind."""
    if engine.container_id:
        kill_container(engine.container_id)
    unregister(engine.instance)


def tell_guard(
    engine: Engine, forecast_available_gib: float | None = None, phases: Sequence[tuple[float, str]] = ()
) -> None:
    starting = engine.stage == STARTING
    register(
        Workload(
            engine.instance,
            "engine",
            engine.container_id,
            starting,
            engine.since,
            forecast_available_gib,
            tuple(phases),
        )
    )
