"""The controller's half of a task: it polls long work, and prints what changed."""

from __future__ import annotations

import gc
from collections.abc import Callable

from ansible.plugins.action import ActionBase

from ..module_utils._shared.model.wire import Wire
from ..module_utils._shared.run_lock import VARIABLE
from ._output import Result, show, show_progress
from ._runs import this_run


class ModuleFailed(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class Action(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        super().run(tmp, task_vars)
        gc.freeze()  # or packing a module has the collector walk, and so copy, all that the worker has inherited
        self._task.environment = [*(self._task.environment or ()), {VARIABLE: this_run()}]
        self.variables = task_vars or {}
        try:
            result = {"changed": False, **self.work()}
        except ModuleFailed as failure:
            result = failure.result
        for line in (*result.get("outlook", ()), *(() if self._task.check_mode else result.get("changes", ()))):
            (show_progress if line.startswith("update /") else show)(self.of_this_host(line))
        return {key: value for key, value in result.items() if value or key != "warnings"}

    def work(self) -> Wire:
        raise NotImplementedError

    def call(self, module: str, arguments: Callable[[Wire], Wire]) -> Wire:
        """Work that goes on detached returns `finished: false` with its `progress`, and what to `rejoin` it with."""
        changed = False
        rejoin: Result = {}
        while True:
            result: Result = self._execute_module(
                module_name=f"sparkedge.inference.{module}", module_args=arguments(rejoin), task_vars=self.variables
            )
            result["changed"] = changed = changed or bool(result.get("changed"))
            if result.get("failed"):
                raise ModuleFailed(result)
            if result.get("finished", True) or "wait" in self._task.args:
                return result
            show_progress(self.of_this_host(result["progress"]))
            rejoin.update(result.get("rejoin", {}))

    def of_this_host(self, line: str) -> str:
        return f"[{self.variables.get('inventory_hostname')}] {line}"
