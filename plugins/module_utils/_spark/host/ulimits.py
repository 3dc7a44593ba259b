"""The limits that NVIDIA's recipes give an engine on a GPU."""

from __future__ import annotations

from ..._shared.process import attempt

STACK_BYTES = 64 * 1024**2
UNLIMITED = -1
OPEN_FILES = 1024**2  # Newer versions of Docker allow a container 1,024, and each stream takes one.


def gpu_ulimits() -> dict[str, int]:
    """For Compose. Docker would not start a container with a limit that it may not raise, so that one is left out."""
    raised = {"memlock": UNLIMITED, "nofile": OPEN_FILES}
    return {"stack": STACK_BYTES, **{name: value for name, value in raised.items() if _may_raise(name, value)}}


def ulimit_warnings() -> list[str]:
    if _may_raise("memlock", UNLIMITED):
        return []
    return [
        "This host may not lift the limit on locked memory, as NVIDIA's recipes do, so the engine keeps the usual one. "
        "If the host is a container, give it CAP_SYS_RESOURCE."
    ]


def _may_raise(limit: str, value: int) -> bool:
    return attempt("prlimit", f"--{limit}={'unlimited' if value == UNLIMITED else value}", "true").returncode == 0
