# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

"""The controller's half of our modules. meta/runtime.yml sends them here."""

from __future__ import annotations

from ansible.plugins.action.normal import ActionModule as NormalAction

from ..plugin_utils._output import Result, said_once, show
from ..plugin_utils._variables import unknown_variables

POLL_SECONDS = 20
# Their work goes on detached. After `wait` seconds they return `finished: false` and a line of `progress`.
POLLED = ("hf_snapshot", "spark_preflight", "spark_switch", "vllm_bench", "vllm_image")


class ActionModule(NormalAction):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        variables, given = task_vars or {}, self._task.args
        host, module = variables.get("inventory_hostname"), self._task.action.rpartition(".")[2]
        polls = module in POLLED and "wait" not in given
        changed, arguments = False, {**given, **({"wait": POLL_SECONDS} if polls else {})}
        while True:
            self._task.args = dict(arguments)
            try:
                result: Result = super().run(tmp, task_vars)
            finally:
                self._task.args = given
            changed = changed or bool(result.get("changed"))
            if not polls or result.get("failed") or result.get("finished", True):
                break
            show(f"[{host}] {result['progress']}")
            arguments.update(result.get("rejoin", {}))
        if module == "edge_site" and (warnings := unknown_variables(variables)):
            result["warnings"] = [*result.get("warnings", ()), *warnings]
        for line in (*result.get("outlook", ()), *(() if self._task.check_mode else result.get("changes", ()))):
            show(f"[{host}] {line}")
        return said_once({**result, "changed": changed})
