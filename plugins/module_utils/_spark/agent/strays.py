"""Engines that run with nothing watching over them, such as one that somebody started from a release's folder."""

from __future__ import annotations

from ..._shared.process import attempt
from ..._shared.systemd import is_running
from ..guard.incidents import record
from .release import RELEASES

FOLDER_LABEL = "com.docker.compose.project.working_dir"


def remove_strays() -> None:
    """The guard does not know such an engine, no gate has judged it, and the firewall may not cover its port."""
    listing = attempt("docker", "ps", "--format", f'{{{{.Names}}}} {{{{.Label "{FOLDER_LABEL}"}}}}', timeout=10)
    for container, _, folder in (line.partition(" ") for line in listing.stdout.splitlines()):
        unit = f"sparkedge-engine@{container.removeprefix('sparkedge-')}.service"
        if folder.startswith(f"{RELEASES}/") and not is_running(unit):
            attempt("docker", "rm", "--force", container, timeout=20)
            record("stray", container, f"{container} ran outside the supervisor and the guard, and was removed.")
