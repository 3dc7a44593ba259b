"""The end of every module's main()."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from . import run_lock
from .errors import DiskFull, SparkedgeError
from .files import NO_SPACE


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
