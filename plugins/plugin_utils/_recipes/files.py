"""A recipe file on the controller, and the files that it includes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._shared.coerce import as_list, as_text
from ...module_utils._shared.errors import SparkedgeError
from .nvidia import read_nvidia
from .recipe import Recipe
from .sparkrun import read_sparkrun

LARGEST_FILE = 2**20

Parser = Callable[[bytes, str], Any]  # takes a file's contents and its name


def read_recipe_file(typed: object, nodes: int, parse: Parser, where: str) -> Recipe:
    text = as_text(typed, where)
    if "\n" in text or re.match(r"https?://|@", text):
        raise SparkedgeError(f"{where} must be the path of a file on the controller. Save the recipe there first.")
    file = Path(text).expanduser().absolute()
    recipe = Recipe(f"The recipe {file}", file)
    document = {key: value for key, value in _load(file, parse, ()).items() if value not in (None, "")}
    if "serve" in document or "schema_version" in document:
        read_nvidia(document, recipe)
    elif "model" in document or "command" in document:
        read_sparkrun(document, nodes, recipe)
    else:
        raise SparkedgeError(f"{file} is no eugr, sparkrun or NVIDIA recipe: it has no `model`, `command` or `serve`.")
    return recipe


def _load(file: Path, parse: Parser, included_by: tuple[Path, ...]) -> dict[str, Any]:
    if not file.is_file() or file.stat().st_size > LARGEST_FILE:
        raise SparkedgeError(f"There is no recipe file of at most 1 MiB at {file} on the controller.")
    try:
        document = parse(file.read_bytes(), str(file))
    except OSError as error:
        raise SparkedgeError(f"The recipe {file} cannot be read: {error.strerror}.") from None
    if not isinstance(document, Mapping):
        raise SparkedgeError(f"{file} is no recipe: it must be a YAML mapping. Save the raw file, not its web page.")
    own = {str(key): value for key, value in document.items()}
    if not (include := own.pop("include", None)):
        return own
    name = as_text(include, f"{file}: include")
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise SparkedgeError(f"{file} includes '{name}'. Save that recipe in the same folder, and include it by name.")
    choices = [file.with_name(name + suffix) for suffix in (".yaml", ".yml", "")]
    base_file = next((choice for choice in choices if choice.is_file()), choices[0])
    if base_file in (file, *included_by):
        raise SparkedgeError(f"{file} includes '{name}', which leads back to it. Remove one `include`.")
    base = _load(base_file, parse, (file, *included_by))
    overrides = [item for one in (base, own) for item in as_list(one.get("overrides"), f"{file}: overrides")]
    # One level is enough: a value under `defaults` or `env` is replaced whole.
    merged = {
        key: {**base[key], **own[key]} for key in own if all(isinstance(one.get(key), Mapping) for one in (base, own))
    }
    return {**base, **own, **merged, "overrides": overrides}
