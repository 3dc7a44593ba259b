"""The controller's half of a task that works detached on the host."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

POLL_SECONDS = 20


class PollingAction(ActionBase):  # type: ignore[misc]
    """Call the task's module until it has finished, and print its progress in between.

    The module takes `wait`, in seconds. While its work goes on it returns `finished: false` and a line of `progress`.
    """

    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        host = (task_vars or {}).get("inventory_hostname")
        arguments = {"wait": POLL_SECONDS, **self._task.args}
        changed = False
        try:
            while True:
                result: dict[str, Any] = self._execute_module(module_args=dict(arguments), task_vars=task_vars)
                changed = changed or bool(result.get("changed"))
                if result.get("failed") or result.get("finished", True) or "wait" in self._task.args:
                    return {**result, "changed": changed}
                Display().display(f"[{host}] {result['progress']}")
                arguments.update(result.get("rejoin", {}))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
