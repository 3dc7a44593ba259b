"""The hosts' findings, joined into the one document that a user can publish."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from .._shared.model.wire import Wire
from .masking import in_every_text, mask_identity, mask_secrets

FORMAT = 1


@dataclass(frozen=True)
class Host:
    label: str  # what the report calls it
    names: Sequence[str]
    secrets: Sequence[str]
    findings: Wire


def join_report(hosts: Sequence[Host], versions: Wire) -> Wire:
    """One host's log may name another, so every host's names are masked everywhere."""
    names = {name: f"<{host.label}>" for host in hosts for name in host.names}
    secrets = {secret for host in hosts for secret in host.secrets}

    def mask(text: str) -> str:
        return mask_identity(mask_secrets(text, secrets), names)

    return {
        "format": FORMAT,
        "time": time.strftime("%FT%TZ", time.gmtime()),
        "versions": versions,
        "hosts": {host.label: in_every_text(host.findings, mask) for host in hosts},
    }
