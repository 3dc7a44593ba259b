"""The gate's part for LoRA adapters."""

from __future__ import annotations

from collections.abc import Callable

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from .release import Release


def ask_adapters(endpoint: Endpoint, release: Release, report: Callable[[str], None]) -> None:
    for name in release.entry.adapters:
        report(f"gate: adapter {name}")
        # An engine that does not check names would answer for a missing adapter with its own model.
        if name not in {model["id"] for model in endpoint.expect("/v1/models").json()["data"]}:
            raise SparkedgeError(f"The engine has not loaded the adapter {name}. Does this image serve LoRA?")
        try:
            release.task.ask(endpoint, name)
        except SparkedgeError as error:
            raise SparkedgeError(f"The adapter {name} fails. Was it trained on this model? {error}") from error
