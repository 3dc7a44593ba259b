"""A failed task's result, as sentences with the cause and the fix."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

# Ours name their own fix. These are Ansible's.
FIXES = {
    r"Missing \w+ password|a password is required": "Add --ask-become-pass.",
    r"Incorrect \w+ password": "Type the password of the account that Ansible logs in to.",
    r"Host key verification failed": "Log in once with ssh, and accept the host's key.",
    r"Permission denied \(": "Set ansible_user, and give that account your key with ssh-copy-id.",
    r"Could not resolve hostname": "Put the host's real name or address in the inventory.",
    r"Failed to connect to the host via ssh": "Check that the host is on, and that ssh reaches it.",
    r"no vault secrets": "Add --ask-vault-pass.",
}
WRAPPING = re.compile(r"^((Task|Module|Action) failed: )+")


def explanations(results: Iterable[Mapping[str, Any]], task: str, host: str) -> Iterator[tuple[str, str]]:
    """A heading and a message, for a task or for each failed item of a loop."""
    for one in results:
        # Our loops over hosts have their names as items.
        other = one["item"] if isinstance(one.get("item"), str) else host
        heading = f"[{other}] UNREACHABLE" if one.get("unreachable") else f"[{host}] ERROR"
        if "censored" in one:
            yield heading, f"The task '{task}' failed. It handles keys, so Ansible hides its message."
            continue
        said = [str(one.get(part) or "").strip() for part in ("msg", "module_stderr", "stderr")]
        message = WRAPPING.sub("", "\n".join(filter(None, dict.fromkeys(said))))
        fix = next((fix for sign, fix in FIXES.items() if re.search(sign, message)), "")
        yield heading, "\n".join(filter(None, [message or f"The task '{task}' failed. Add -v to see why.", fix]))
