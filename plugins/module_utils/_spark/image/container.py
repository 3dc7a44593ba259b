"""A command in a throwaway container of an engine's image: bounded in memory and time, and the guard's first victim."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.process import TIMED_OUT, attempt, run
from ..guard.workloads import Workload, register, unregister
from .advice import advise, relevant_lines
from .images import Image

MEMORY_GIB = 4
KILLED = 137
# Entry points and vLLM print banners, so the command marks the line that holds its answer.
ANSWER = "sparkedge-answer: "
QUIET = ("HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1")


def ask_container(
    image: Image, purpose: str, command: Sequence[str], stdin: str, options: Sequence[str], timeout: int
) -> dict[str, Any]:
    """The JSON object that `command` prints after ANSWER. `options` go to `docker create`."""
    # With the limit inside it, the container removes itself even if this process is killed.
    options = ["--rm", *(f"--env={setting}" for setting in QUIET), *options]
    with container_of(image, purpose, command, options, timeout) as container:
        result = attempt("docker", "start", "--attach", "--interactive", container, stdin=stdin, timeout=timeout)
    before, marked, answer = result.stdout.rpartition(ANSWER)
    if marked and result.returncode == 0:
        return {**json.JSONDecoder().raw_decode(answer)[0], "output": before + result.stderr}
    raise SparkedgeError(
        f"The {purpose} in {image.reference} failed. {_explain(result.returncode, result.stdout + result.stderr)}"
    )


@contextmanager
def container_of(
    image: Image, purpose: str, command: Sequence[str], options: Sequence[str], timeout: int, wrapped: bool = True
) -> Iterator[str]:
    """The ID of a container that is ready to start, and is removed afterwards."""
    limited = [*(image.wrapper if wrapped else ()), "timeout", "--signal=KILL", str(timeout + 30), *command]
    program, *arguments = limited
    container = run(
        *("docker", "create", "--interactive", "--pull=never", "--log-driver=none", "--no-healthcheck"),
        *(f"--memory={MEMORY_GIB}g", f"--memory-swap={MEMORY_GIB}g", "--oom-score-adj=1000"),
        *(f"--label=sparkedge.purpose={purpose}", *options),
        *(f"--entrypoint={program}", image.id, *arguments),
        timeout=300,
    ).strip()
    name = f"{purpose}-{container[:12]}"
    try:
        with suppress(PermissionError):  # Only root has a guard to tell; the memory limit holds for anyone.
            register(Workload(name, "probe", container, starting=True, since=time.time()))
        yield container
    finally:
        attempt("docker", "rm", "--force", "--volumes", container)
        with suppress(PermissionError):
            unregister(name)


def explain_limit(status: int, log: str) -> str | None:
    if status == TIMED_OUT:
        return f"There was {log}."
    if status == KILLED:
        return f"It was killed, by its limit of {MEMORY_GIB} GiB or by the guard. The playbook status.yml shows which."
    return None


def _explain(status: int, log: str) -> str:
    if limit := explain_limit(status, log):
        return limit
    if "No module named 'vllm'" in log or status == 127:
        return "\n".join(["The image does not seem to hold vLLM and python3:", *relevant_lines(log)])
    return "\n".join([*advise(log), "It said:", *relevant_lines(log)])
