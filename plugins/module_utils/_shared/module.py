"""The end of every module's main()."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from . import run_lock
from .errors import DiskFull, SparkedgeError
from .files import NO_SPACE

POLL_SECONDS = 20  # after which long work returns `finished: false` with its `progress`, to be called again
STEP_OPTIONS = {
    "name": {"type": "str", "required": True},
    "arguments": {"type": "json", "default": "{}", "no_log": True},
}
SECRET_ARGUMENTS = ("api_key", "token", "webhook_url")


def finish_step(module: Any, work: Callable[..., Mapping[str, Any]]) -> None:
    """`work` gets the step's arguments, and those of `check_mode`, `wait` and `mask` that it names."""
    arguments = json.loads(module.params.pop("arguments"))
    module.no_log_values.clear()
    module.no_log_values.update(filter(None, (str(arguments.get(name) or "").strip() for name in SECRET_ARGUMENTS)))
    offers = {
        "check_mode": module.check_mode,
        "wait": arguments.pop("wait", POLL_SECONDS),
        "mask": module.no_log_values.update,
    }
    wanted = {name: offers[name] for name in offers.keys() & inspect.signature(work).parameters}
    finish(module, lambda: work(**wanted, **arguments))


def finish(module: Any, work: Callable[[], Mapping[str, Any]]) -> None:
    """Exit with the result of `work`, or fail with its message. A `warnings` key becomes Ansible warnings."""
    try:
        run_lock.renew()
        result = {"changed": False, **work()}
    except SparkedgeError as error:
        module.fail_json(msg=str(error), **error.details)
    except OSError as error:
        module.fail_json(msg=str(DiskFull(error.filename or "its files") if error.errno in NO_SPACE else error))
    else:
        for warning in result.pop("warnings", ()):
            module.warn(warning)
        module.exit_json(**result)
