"""What our actions print, and how they fail."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.playbook.task import Task
from ansible.utils.display import Display

Result = dict[str, Any]
# AWX makes one event of each call to Display, and cuts an event at 1,024 bytes.
EVENT_BYTES = 900


class _Failure(AnsibleActionFail):  # type: ignore[misc]
    omit_exception_key = True


def show(text: str) -> None:
    event = ""
    for line in text.rstrip("\n").split("\n"):
        if event and len(f"{event}{line}".encode()) > EVENT_BYTES:
            Display().display(event)
            event = ""
        event += f"{line}\n"
    Display().display(event)


def stats(**data: object) -> Result:
    """Values for AWX to keep, as set_stats returns them."""
    return {"ansible_stats": {"data": data, "per_host": False, "aggregate": True}}


def said_once(result: Result, task: Task) -> Result:
    """From 2.19, Ansible prints a failure twice, with our task's YAML in between, unless it is raised like this."""
    # A raised failure would pass by the task's own conditions.
    is_final = result.get("failed") and not (task.failed_when or task.until or task.retries)
    if not is_final or "module_stderr" in result or not hasattr(AnsibleActionFail, "omit_exception_key"):
        return {key: value for key, value in result.items() if value or key != "warnings"}
    for warning in result.pop("warnings", ()):
        Display().warning(warning if isinstance(warning, str) else warning.event.msg)
    result.pop("exception", None)
    raise _Failure(result.get("msg", ""), result=result)
