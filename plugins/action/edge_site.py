# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..plugin_utils._actions import ModuleAction
from ..plugin_utils._output import Result
from ..plugin_utils._settings.variables import unknown_variables


class ActionModule(ModuleAction):
    def call(self, variables: Result) -> Result:
        result = super().call(variables)
        return {**result, "warnings": [*result.get("warnings", ()), *unknown_variables(variables)]}
