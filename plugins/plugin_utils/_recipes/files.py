"""A recipe file on the controller: which format it has, and the files that it includes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._shared.coerce import as_list, as_text
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.kind import EngineKind
from ...module_utils._shared.model.engines.vllm import VLLM
from .compose import read_compose
from .documents import parse_yaml
from .nvidia import read_nvidia
from .recipe import Recipe
from .script import read_script
from .sparkrun import is_sparkrun, read_sparkrun
from .vllm_project import read_vllm_project

LARGEST_FILE = 2**20

_ITS_COMMAND = "Copy the line that starts the engine into the entry's `command`."
_OTHER_FORMATS = {
    r"(?i)\A\s*<(!doctype|html)": "a web page. Save the raw file.",
    r"^\[Service\]": f"a systemd unit. {_ITS_COMMAND}",
    r"^FROM +\S": "a Dockerfile. Build it on the Spark, and name the result as the entry's `image`.",
    r"^apiVersion:": f"for Kubernetes. {_ITS_COMMAND}",
    r"^model_list:": "LiteLLM's list of models, which starts no engine. Name the file that does.",
    r"(?s)^models:.*^\s+cmd:": f"llama-swap's configuration. {_ITS_COMMAND} `on_demand: true` swaps models here.",
    r'^\s*"architectures":': "a model's config.json. Give the model as the entry's `repo`.",
    r"^```": f"a page of Markdown. {_ITS_COMMAND}",
}


def read_recipe_file(typed: object, nodes: int, service: str, where: str, engine: EngineKind) -> Recipe:
    """`engine` is the one to assume where the file does not show its own."""
    name = as_text(typed, where)
    if "\n" in name or re.match(r"https?://|@", name):
        raise SparkedgeError(f"{where} must be the path of a file on the controller. Save the recipe there first.")
    file = Path(name).expanduser().absolute()
    recipe, content = Recipe(f"The recipe {file}", file, engine if engine.program else VLLM), _read(file)
    if file.suffix in (".sh", ".bash") or content.removeprefix(b"\xef\xbb\xbf").startswith(b"#!"):
        read_script(_as_text(content, file), recipe)
        return recipe
    for pattern, advice in _OTHER_FORMATS.items():
        if re.search(pattern.encode(), content, re.MULTILINE):
            raise SparkedgeError(f"{file} is {advice}")
    document = _parse(content, file)
    if "services" in document:  # To Compose, `off` and 1.10 are text.
        read_compose(parse_yaml(content, str(file), as_typed=True), service, recipe)
    elif isinstance(document.get("model"), Mapping) and "model_id" in document["model"]:
        read_vllm_project(document, service, recipe)
    elif service:
        raise SparkedgeError(f"{file} holds one engine, so there is no `service` to choose. Remove that key.")
    else:
        _read_one_engine(_with_includes(document, file, ()), nodes, recipe)
    return recipe


def _read_one_engine(whole: Mapping[str, Any], nodes: int, recipe: Recipe) -> None:
    document = {key: value for key, value in whole.items() if value not in (None, "")}
    if "serve" in document or "schema_version" in document:
        read_nvidia(document, recipe)
    elif is_sparkrun(document):
        read_sparkrun(document, nodes, recipe)
    elif any(re.match(r"model$|(gpu|kv|enable|tensor|served|max[-_](model|num))[-_]", key) for key in document):
        recipe.flags += document.items()  # as vLLM's --config reads it
    else:
        raise SparkedgeError(
            f"{recipe.file} is no recipe, Compose file, vLLM configuration or launch script that starts a model. "
            f"{_ITS_COMMAND}"
        )


def _read(file: Path) -> bytes:
    try:
        if file.is_file() and file.stat().st_size <= LARGEST_FILE:
            return file.read_bytes()
    except OSError as error:
        raise SparkedgeError(f"The recipe {file} cannot be read: {error.strerror}.") from None
    raise SparkedgeError(f"There is no recipe file of at most 1 MiB at {file} on the controller.")


def _as_text(content: bytes, file: Path) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise SparkedgeError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def _parse(content: bytes, file: Path) -> dict[str, Any]:
    document = parse_yaml(content, str(file))
    if not isinstance(document, Mapping):
        raise SparkedgeError(f"{file} is no recipe: it must be a YAML mapping, or a script whose name ends in .sh.")
    return {str(key): value for key, value in document.items()}


def _with_includes(own: dict[str, Any], file: Path, included_by: tuple[Path, ...]) -> dict[str, Any]:
    if not (include := own.pop("include", None)):
        return own
    name = as_text(include, f"{file}: include")
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise SparkedgeError(f"{file} includes '{name}'. Save that recipe in the same folder, and include it by name.")
    choices = [file.with_name(name + suffix) for suffix in (".yaml", ".yml", "")]
    base_file = next((choice for choice in choices if choice.is_file()), choices[0])
    if base_file in (file, *included_by):
        raise SparkedgeError(f"{file} includes '{name}', which leads back to it. Remove one `include`.")
    base = _with_includes(_parse(_read(base_file), base_file), base_file, (file, *included_by))
    overrides = [item for one in (base, own) for item in as_list(one.get("overrides"), f"{file}: overrides")]
    # One level is enough: a value under `defaults` or `env` is replaced whole.
    merged = {
        key: {**base[key], **own[key]} for key in own if all(isinstance(one.get(key), Mapping) for one in (base, own))
    }
    return {**base, **own, **merged, "overrides": overrides}
