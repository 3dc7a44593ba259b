"""An entry's `adapters`, as the flag `lora_modules` and the mounts that it needs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.coerce import as_list, as_text, reject_unknown
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.entry import Mount
from ...module_utils._shared.model.references import ADAPTER, references
from .._recipes.sources import parse_repo
from .fields import as_folder, as_revision, given_keys

_MOUNTS = "/models/adapters"


def add_adapters(flags: Mapping[str, Any], typed: object, where: str) -> tuple[dict[str, Any], list[Mount]]:
    modules, mounts = [], []
    for item in as_list(typed, where):
        given = _keys(item, where)
        if "path" in given:
            source = as_folder(given["path"], f"{where}.path")
        else:
            source, revision = parse_repo(given["repo"], f"{where}.repo")
        name = _checked_name(as_text(given.get("name", source.rpartition("/")[2]), f"{where}.name"), where)
        if "path" in given:
            mounts.append(Mount(source, f"{_MOUNTS}/{re.sub('[/:]', '--', name)}"))
            modules.append(f"{name}={mounts[-1].target}")
        else:
            revision = as_revision(given["revision"], f"{where}.revision") if "revision" in given else revision
            modules.append(f"{name}={source}{f'@{revision}' if revision else ''}")
    own = flags.get("lora_modules") or []
    joined = {**flags, "lora_modules": [*(own if isinstance(own, list) else [own]), *modules]} if modules else {**flags}
    if any(one.kind == ADAPTER for one in references(joined)) and not joined.setdefault("enable_lora", True):
        raise SparkedgeError(f"{where}: the entry has adapters, and enable_lora is false. Remove one of the two.")
    return joined, mounts


def _keys(item: object, where: str) -> dict[str, Any]:
    if isinstance(item, str) and not item.lstrip().startswith("{"):  # SOURCE, or vLLM's own NAME=SOURCE
        name, source = re.fullmatch(r"\s*(?:([^=?]*)=)?\s*(.*)", item, re.DOTALL).groups()  # type: ignore[union-attr]
        item = {"name": name, "path" if source.startswith(("/", "~", ".")) else "repo": source}
    given = given_keys(item, f"Each of {where}")
    reject_unknown(given, ("name", "path", "repo", "revision"), where)
    if ("repo" in given) == ("path" in given):
        raise SparkedgeError(f"Each of {where} needs either `repo` or `path`, as in {{name: sql, repo: org/sql-lora}}.")
    return given


def _checked_name(name: str, where: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w./:-]{0,99}", name, re.ASCII):
        raise SparkedgeError(
            f"{where} has the name {name!r}. Use A-Z, a-z, 0-9 and . _ - : /, with a letter or digit first."
        )
    return name
