# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ansible.plugins.action.normal import ActionModule as Normal

from ..module_utils._shared.errors import SparkedgeError
from ..plugin_utils._output import Result
from ..plugin_utils._private import place, save


class ActionModule(Normal):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        result, folder = dict(super().run(tmp, task_vars)), self._task.args.get("handover_dir")
        try:
            for name, sheet in result.get("sheets", {}).items() if folder else ():
                save(place(f"{folder}/sparkedge-handover-{name}.txt"), sheet)
        except SparkedgeError as error:
            return {"failed": True, "msg": str(error)}
        return result
