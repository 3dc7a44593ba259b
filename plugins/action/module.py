# SPDX-License-Identifier: GPL-3.0-or-later
"""Stands in front of the public modules that meta/runtime.yml routes here."""

from __future__ import annotations

from ..module_utils._shared.model.wire import Wire
from ..plugin_utils._action import Action
from ..plugin_utils._output import poll_seconds

DETACHED = ("hf_snapshot", "vllm_image")


class ActionModule(Action):
    def work(self) -> Wire:
        module = self._task.action.rpartition(".")[2]
        wait = {"wait": poll_seconds()} if module in DETACHED else {}
        return self.call(module, lambda rejoin: {**wait, **self._task.args, **rejoin})
