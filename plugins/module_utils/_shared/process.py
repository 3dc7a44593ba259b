"""Other programs, run without a shell and with a time limit."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping

from .errors import SparkedgeError

NOT_FOUND = 127
TIMED_OUT = 124


def attempt(
    *argv: str, stdin: str = "", env: Mapping[str, str] | None = None, timeout: float = 60, merges: bool = False
) -> subprocess.CompletedProcess[str]:
    """Run a program. A missing or stuck one gives the shell's usual exit status, not an exception.

    With `merges`, both outputs are in `stdout`, in their order.
    """
    try:
        return subprocess.run(
            argv,
            input=stdin,
            env={**os.environ, "LC_ALL": "C.UTF-8", **(env or {})},
            timeout=timeout,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merges else subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        return subprocess.CompletedProcess(argv, NOT_FOUND, "", f"{argv[0]} is not installed")
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(argv, TIMED_OUT, "", f"no answer within {timeout:g} s")


def run(*argv: str, stdin: str = "", env: Mapping[str, str] | None = None, timeout: float = 60) -> str:
    """The output of a program that must succeed."""
    result = attempt(*argv, stdin=stdin, env=env, timeout=timeout)
    if result.returncode:
        raise SparkedgeError(f"`{' '.join(argv)}` failed: {(result.stderr or result.stdout).strip()[-2000:]}")
    return result.stdout
