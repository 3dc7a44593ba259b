# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils._coerce import as_bool
from ..module_utils._edge.clients import has_priorities
from ..module_utils._errors import SparkedgeError
from ..module_utils._model.entry import Entry
from ..module_utils._model.task import TASKS
from ..plugin_utils._output import Result, said_once
from ..plugin_utils._profiles import read_entries
from ..plugin_utils._variables import check_groups, options_of, unknown_variables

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
                raise SparkedgeError("Set spark_vllm_models, such as [{name: qwen36, profile: qwen3.6-35b-a3b-fp8}].")
            if arguments["models"] != "ignored" and "spark_vllm_models" in variables:
                given = self._role_variables(variables)
                entries = read_entries(given["spark_vllm_models"], given.get("spark_vllm_profile_dirs"))
                result["entries"] = [entry.to_wire() for entry in self._for_the_edges(entries, variables)]
        except (AnsibleError, SparkedgeError) as error:
            result.update(failed=True, msg=str(error))
        return said_once(result, self._task)

    def _for_the_edges(self, entries: Iterable[Entry], variables: Result) -> Iterator[Entry]:
        """Token counts and priorities are set for the edge, and done by the engines."""
        counts = orders = False
        for name in self._templar.template(variables.get("spark_vllm_edge_hosts", [])):
            # The edge's own preflight names a mistake, and a run that leaves the edge out needs none of its secrets.
            with suppress(AnsibleError, SparkedgeError):
                edge = variables["hostvars"][name]
                counts |= as_bool(edge.get("edge_nginx_usage") or False, "edge_nginx_usage")
                orders |= has_priorities(edge.get("edge_nginx_clients"))
        for entry in entries:
            yield replace(entry, counts_tokens=counts, orders_by_priority=orders and TASKS[entry.task].generates)

    def _role_variables(self, variables: Result) -> Result:
        """Ansible's own check of a role's arguments would print the whole spec around a mistake."""
        types = {name: {"type": one["type"]} for name, one in options_of("spark_vllm").items() if not one.get("no_log")}
        given = {name: self._templar.template(variables[name]) for name in types if name in variables}
        if errors := ArgumentSpecValidator(types).validate(given).error_messages:
            raise SparkedgeError(" ".join(errors))
        return given
