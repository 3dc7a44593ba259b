# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils._shared.errors import SparkedgeError
from ..plugin_utils._output import Result, said_once
from ..plugin_utils._settings.profiles import read_entries
from ..plugin_utils._settings.variables import check_groups, check_nodes, options_of, unknown_variables

OPTIONS = {
    "groups": {"type": "bool", "default": True},
    "models": {"type": "str", "choices": ["ignored", "optional", "required"], "default": "ignored"},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Result | None = None) -> Result:
        super().run(tmp, task_vars)
        _, arguments = self.validate_argument_spec(argument_spec=OPTIONS)
        variables = task_vars or {}
        result: Result = {"changed": False, "warnings": unknown_variables(variables)}
        try:
            if arguments["groups"]:
                check_groups(variables["groups"])
            if arguments["models"] == "required" and "spark_vllm_models" not in variables:
                raise SparkedgeError("Set spark_vllm_models, as in [{name: qwen36, profile: qwen3.6-35b-a3b-nvfp4}].")
            if arguments["models"] != "ignored" and "spark_vllm_models" in variables:
                given = self._role_variables(variables)
                entries = read_entries(given["spark_vllm_models"], given.get("spark_vllm_profile_dirs"))
                if arguments["groups"]:
                    check_nodes(entries, variables["groups"])
                result["entries"] = [entry.to_wire() for entry in entries]
        except (AnsibleError, SparkedgeError) as error:
            result.update(failed=True, msg=str(error))
        return said_once(result, self._task)

    def _role_variables(self, variables: Result) -> Result:
        """Ansible's own check of a role's arguments would print the whole spec around a mistake."""
        types = {name: {"type": one["type"]} for name, one in options_of("spark_vllm").items() if not one.get("no_log")}
        given = {name: self._templar.template(variables[name]) for name in types if name in variables}
        if errors := ArgumentSpecValidator(types).validate(given).error_messages:
            raise SparkedgeError(" ".join(errors))
        return given
