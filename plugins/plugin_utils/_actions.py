"""The controller's half of our modules."""

from __future__ import annotations

import gc

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action.normal import ActionModule

from ..module_utils._shared.run_lock import VARIABLE

# Ansible loads an action before it forks a worker, and a lookup after. Without this, each task would compile the views.
from . import _views  # noqa: F401
from ._output import Refusal, Result, refusal_behind, said_once, show
from ._runs import this_run

POLL_SECONDS = 20


class ModuleAction(ActionModule):  # type: ignore[misc]
    """Call the task's module, print what it changes, and show a failure once."""

    @classmethod
    def finalize_task_arg(cls, *arguments: object, **named: object) -> object:
        """From 2.19. A refusal is kept for `run`, or Ansible would print it three times among the task's YAML."""
        try:
            return super().finalize_task_arg(*arguments, **named)
        except AnsibleError as error:
            if refusal := refusal_behind(error):
                return refusal
            raise

    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        for refusal in (value for value in self._task.args.values() if isinstance(value, Refusal)):
            return said_once({"failed": True, "msg": refusal.message}, self._task)
        gc.freeze()  # or packing the module has the collector walk, and so copy, all that the worker has inherited
        variables = task_vars or {}
        self._task.environment = [*(self._task.environment or ()), {VARIABLE: this_run()}]
        try:
            result = self.call(variables)
        except AnsibleConnectionFailure as error:
            if not variables.get("__sparkedge_rescues_lost_hosts"):
                raise
            # Ansible would end the run at an unreachable host, with the other Sparks left as they are.
            result = {"failed": True, "msg": f"The connection was lost: {error}"}
        for line in (*result.get("outlook", ()), *(() if self._task.check_mode else result.get("changes", ()))):
            show(f"[{variables.get('inventory_hostname')}] {line}")
        return said_once(result, self._task)

    def call(self, variables: Result) -> Result:
        return dict(super().run(task_vars=variables))


class PollingAction(ModuleAction):
    """For work that goes on detached. After `wait` seconds its module returns `finished: false` and its `progress`."""

    def call(self, variables: Result) -> Result:
        if "wait" in self._task.args:
            return super().call(variables)
        changed, arguments = False, {**self._task.args, "wait": POLL_SECONDS}
        try:
            while True:
                result: Result = self._execute_module(module_args=dict(arguments), task_vars=variables)
                changed = changed or bool(result.get("changed"))
                if result.get("failed") or result.get("finished", True):
                    return {**result, "changed": changed}
                show(f"[{variables.get('inventory_hostname')}] {result['progress']}")
                arguments.update(result.get("rejoin", {}))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
