"""What our actions print, and how they fail."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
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


def said_once(result: Result) -> Result:
    """From 2.19, Ansible prints a failure twice, with our task's YAML in between, unless it is raised like this."""
    result = {key: value for key, value in result.items() if value or key != "warnings"}
    if result.get("failed") and "module_stderr" not in result and hasattr(AnsibleActionFail, "omit_exception_key"):
        result.pop("exception", None)
        raise _Failure(result.get("msg", ""), result=result)
    return result
