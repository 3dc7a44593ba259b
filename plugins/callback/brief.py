# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show what a run found and did, and each mistake once
version_added: 0.3.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - A terminal gets one line that shows the task in hand, a download's bar or a start's phase. A pipe gets plain lines.
  - With C(-v), the output is that of Ansible's default callback.
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
options:
  result_file:
    description: A file that gets the run's outcome as JSON, with C(ok), C(changed), C(errors) and C(stats).
    type: path
    env:
      - name: SPARKEDGE_RESULT_FILE
"""

EXAMPLES = r"""
# In ansible.cfg, under [defaults]:
#   stdout_callback = sparkedge.inference.brief
"""

import atexit
import json
import time
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.plugins.callback.default import CallbackModule as Default
from ansible.utils.display import Display

from ..module_utils._shared.durations import duration
from ..plugin_utils import _output
from ..plugin_utils._failures import explanations

IF_CUT_OFF = "__sparkedge_if_cut_off"  # a play's variable
ALWAYS_SAFE = "Run the same command again to finish, or ask for the status."


class Recording(CallbackBase):  # type: ignore[misc]
    """Keeps the outcome for a program to read."""

    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "sparkedge.inference.brief"

    def __init__(self) -> None:
        super().__init__()
        self.errors: dict[str, str] = {}  # each with the heading under which it came first
        self.failed_items: dict[str, list[Any]] = {}  # by host, of the task in hand

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self.failed_items.pop(host.name, None)
        super().v2_runner_on_start(host, task)

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self.failed_items.setdefault(_part(result, "host").name, []).append(dict(_part(result, "result")))
        super().v2_runner_item_on_failed(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            self.note_failure(result)
        super().v2_runner_on_failed(result, ignore_errors)  # last, since it takes the result apart

    def v2_runner_on_unreachable(self, result: Any) -> None:
        task = _part(result, "task")
        if not (task.ignore_unreachable and task.no_log):  # It can say nothing, and leaves that to a later task.
            self.note_failure(result)
        super().v2_runner_on_unreachable(result)

    def note_failure(self, result: Any) -> None:
        task, host = _part(result, "task").name, _part(result, "host").name
        for heading, message in explanations(self.failed_items.get(host) or [_part(result, "result")], task, host):
            self.errors.setdefault(message, heading)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        super().v2_playbook_on_stats(stats)
        if file := self.get_option("result_file"):
            outcome = {
                "ok": not _has_failed(stats),
                "changed": any(stats.changed.values()),
                "errors": list(self.errors),
                "stats": stats.custom.get("_run", {}),
            }
            Path(file).write_text(json.dumps(outcome, default=str))


class Verbose(Recording, Default):  # type: ignore[misc]
    pass


class Brief(Recording):
    def __init__(self) -> None:
        super().__init__()
        self.began = time.monotonic()
        self.is_dry = False
        self.if_cut_off = ""
        _output.keep_a_live_line()
        atexit.register(self.tell_what_is_left)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.is_dry = play.check_mode
        self.if_cut_off = "" if self.is_dry else play.vars.get(IF_CUT_OFF, self.if_cut_off)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        _output.show_for_now(task.name)

    def v2_runner_on_ok(self, result: Any) -> None:
        values, task = _part(result, "result"), _part(result, "task")
        self.pass_on_warnings(result)
        if not task.loop:
            self.pass_on_debugging(result)
        if values.get("changed") and self.is_dry:
            _output.show(f"[{_part(result, 'host').name}] would change: {task.name}")
        elif values.get("changed"):
            self.if_cut_off = self.if_cut_off or ALWAYS_SAFE

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self.pass_on_warnings(result)
        self.pass_on_debugging(result)

    def v2_on_file_diff(self, result: Any) -> None:
        values = _part(result, "result")
        for one in values.get("results", [values]):
            if one.get("changed") and one.get("diff"):
                _output.show(self._get_diff(one["diff"]))

    def note_failure(self, result: Any) -> None:
        known = set(self.errors)
        super().note_failure(result)
        self.pass_on_warnings(result)
        for message, heading in self.errors.items():
            if message not in known:
                _output.show(f"{heading}: {message}", color="red")

    def pass_on_debugging(self, result: Any) -> None:
        if _part(result, "task").action.rpartition(".")[2] == "debug":
            values = _part(result, "result")
            _output.show(str(values["msg"]) if "msg" in values else self._dump_results(values, indent=2))

    def pass_on_warnings(self, result: Any) -> None:
        _output.clear()
        self._handle_warnings(_part(result, "result"))

    def v2_playbook_on_stats(self, stats: Any) -> None:
        super().v2_playbook_on_stats(stats)
        self.if_cut_off = ""
        taken, changed = duration(time.monotonic() - self.began), ", ".join(sorted(stats.changed))
        if _has_failed(stats):
            _output.show(f"Failed on {', '.join(sorted({*stats.failures, *stats.dark}))} after {taken}.", color="red")
        elif changed:
            _output.show(f"Done in {taken}. {'Would change' if self.is_dry else 'Changed'}: {changed}.", color="green")
        else:
            _output.show(f"Done in {taken}. Nothing {'would change' if self.is_dry else 'changed'}.", color="green")

    def tell_what_is_left(self) -> None:
        _output.clear()
        if self.if_cut_off:
            _output.show(f"The run was cut off. {self.if_cut_off}")


def _part(result: Any, name: str) -> Any:
    """These have a leading underscore before ansible-core 2.19."""
    return getattr(result, name if hasattr(result, name) else f"_{name}")


def _has_failed(stats: Any) -> bool:
    return any([*stats.failures.values(), *stats.dark.values()])


class CallbackModule(Verbose if Display().verbosity else Brief):  # type: ignore[misc]
    pass
