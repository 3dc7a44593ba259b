"""The one exception family that reaches a user."""

from __future__ import annotations

from typing import Any


class SparkedgeError(Exception):
    """A failure whose message names the cause and the fix. `details` join the module's result."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class DamagedFile(SparkedgeError):
    """A stored file that no release wrote this way. A file from a newer release is not damaged."""


class DiskFull(OSError):
    """An OSError, so that whatever goes on without its file goes on."""

    def __init__(self, path: object) -> None:
        super().__init__(f"The disk that holds {path} is full. Free some space on it, and run this again.")
