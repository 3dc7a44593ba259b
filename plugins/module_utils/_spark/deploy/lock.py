"""A run's wait for another run's lock, and the end of its own."""

from __future__ import annotations

from ..._shared import run_lock
from ..._shared.model.wire import Wire
from ..agent.state import keep_history, load_history
from .edges import keep_edges


def watch_lock() -> Wire:
    holder, is_alive = run_lock.watch()
    return {"locked_by": holder, "is_alive": is_alive}


def release_lock(has_succeeded: bool, edges: list[str] | None) -> Wire:
    if has_succeeded:
        keep_history(load_history().ended())
    keep_edges(edges)
    run_lock.release()
    return {}
