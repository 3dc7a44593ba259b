# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.model.wire import Wire
from ..plugin_utils._action import Action
from ..plugin_utils._steps import FILES, SURVIVING
from ..plugin_utils._task import Task

OPTIONS = {"name": {"type": "str", "required": True}, "options": {"type": "dict", "default": {}}}


class ActionModule(Action):
    def work(self) -> Wire:
        _, arguments = self.validate_argument_spec(argument_spec=OPTIONS)
        file, function = arguments["name"].split(".")
        step = getattr(FILES[file], function)
        self.of_host = cache(self.variables["hostvars"].__getitem__)
        own = cache(self.own)

        def of(host: str, name: str) -> Any:
            return own(name) if host == own("inventory_hostname") else self.of(host, name)

        try:
            return dict(
                step(
                    Task(own, cache(of), self.call, self.variables.keys(), self._task.check_mode),
                    **arguments["options"],
                )
            )
        except SparkedgeError as error:
            return {"failed": True, "msg": str(error)}
        except AnsibleConnectionFailure as error:
            if step not in SURVIVING:
                raise
            return {"failed": True, "is_lost": True, "msg": f"The connection was lost: {error}"}

    def own(self, name: str) -> Any:
        value = self.variables.get(name)
        if name.startswith("__sparkedge_") and isinstance(value, Mapping):
            return self._plain(value)  # A result holds no template, but may hold keys that Ansible warns of in one.
        try:
            # Inside a mapping, `omit` takes the variable away.
            return self._plain(self._templar.template({name: value})).get(name)
        except AnsibleError as error:
            raise SparkedgeError(f"{name} cannot be read: {error}") from error

    def of(self, host: str, name: str) -> Any:
        try:
            return self._plain(self.of_host(host).get(name))
        except AnsibleError as error:
            raise SparkedgeError(f"{name} of {host} cannot be read: {error}") from error

    def _plain(self, value: object) -> Any:
        """Without Ansible's own subclasses, and without the word by which it marks an `omit` before 2.19."""
        if isinstance(value, Mapping):
            omitted = self.variables.get("omit", object())
            pairs = ((self._plain(key), self._plain(one)) for key, one in value.items())
            return {key: one for key, one in pairs if one != omitted}
        if isinstance(value, (list, tuple)):
            return list(map(self._plain, value))
        # A date stays one, so that its reader knows that it may have been typed otherwise.
        return value if isinstance(value, date) else json.loads(json.dumps(value, default=str))
