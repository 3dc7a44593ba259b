"""The detached half of a tuning. It ends with the run that asked for it."""

from __future__ import annotations

import os
import sys
import threading
import time
from functools import partial
from pathlib import Path

from ...._shared import run_lock
from ...agent.locks import locked
from ...agent.settings import Settings
from ...agent.system_host import SystemHost
from ...job import Job
from .figures import take_figures
from .trials import Trial, run_trials


def main() -> int:
    job = Job(Path(sys.argv[1]))
    request = job.accept()
    threading.Thread(target=_end_with, args=(request["run"],), daemon=True).start()
    host, trials = SystemHost(Settings(**request["settings"])), [Trial(**one) for one in request["trials"]]
    outcomes = {}
    for name, outcome in run_trials(host, trials, partial(take_figures, **request["load"]), locked):
        outcomes[name] = outcome
        job.write("outcome", {"trials": outcomes})
    return 0


def _end_with(run: str) -> None:
    while run_lock.is_held_by(run):
        time.sleep(1)
    os._exit(1)  # The kernel frees the lock on the engines, and the supervisor takes over.
