"""The single fields of a model's entry."""

from __future__ import annotations

import base64
import hashlib
import posixpath
import re
from pathlib import Path
from typing import Any

from ...module_utils._shared.coerce import as_mapping, as_text, reject_unknown
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.entry import ExtraFile, Mount
from ...module_utils._shared.model.task import TASKS

_LARGEST_TEXT = 2**20


def given_keys(typed: object, where: str) -> dict[str, Any]:
    """The keys that have a value: a survey sends a question that was left open as empty text."""
    items = as_mapping(typed, where).items()
    return {key.lower().replace("-", "_"): value for key, value in items if value not in (None, "")}


def as_served_name(value: object, where: str) -> str:
    name = as_text(value, f"{where}.name")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:/@+-]{0,99}", name):
        raise SparkedgeError(
            f"{where} has the name {name!r}. Use A-Z, a-z, 0-9 and . _ - : /, with a letter or digit first."
        )
    return name


def as_task(value: object, name: str) -> str:
    for task in TASKS.values():
        if as_text(value, name).lower() in (task.name, *task.spellings):
            return task.name
    raise SparkedgeError(f"{name} must be one of {', '.join(TASKS)}, not {value!r}.")


def as_revision(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise SparkedgeError(f"{name} was read as {value!r}, which may not be what you typed. Put it in quotes.")
    revision = as_text(value, name)
    if not re.fullmatch(r"\w[\w./+-]*", revision) or ".." in revision:
        raise SparkedgeError(f"{name} must be a branch, a tag or a commit, not '{revision}'.")
    return revision.lower() if re.fullmatch(r"[0-9A-Fa-f]{40}", revision) else revision


def as_folder(value: object, name: str) -> str:
    folder = as_text(value, name).rstrip("/")
    if not folder.startswith("/"):
        raise SparkedgeError(f"{name} must be a model's folder on the Spark, starting with /, not '{value}'.")
    return folder


def as_chat_template(value: object, name: str) -> str:
    if "{" not in as_text(value, name):
        raise SparkedgeError(
            f"{name} must be the template's text. Read a file with lookup('ansible.builtin.file', ...)."
        )
    return "".join(str(value))  # a plain string, so that Ansible does not render the template itself


def as_mount(value: object, name: str) -> Mount:
    mount = re.fullmatch(r"(/[^:]*):(/[^:]+)(:ro)?", as_text(value, f"Each of {name}"))
    if not mount:
        raise SparkedgeError(f"{name} has '{value}'. Write /path/on/the/spark:/path/in/the/engine; it is read-only.")
    return Mount(posixpath.normpath(mount[1]), posixpath.normpath(mount[2]))


def as_security_option(value: object, name: str) -> str:
    """Docker takes a colon for the equals sign too."""
    option = re.sub(r"^([\w-]+):", r"\1=", as_text(value, f"Each of {name}"))
    if not re.fullmatch(r"(apparmor|label|seccomp|systempaths)=\S+|no-new-privileges(=\w+)?", option):
        raise SparkedgeError(f"{name} has '{option}', which is no security option such as seccomp=unconfined.")
    return option


def as_extra_file(item: object, where: str) -> ExtraFile:
    given = given_keys(item, f"Each of {where}")
    reject_unknown(given, ("name", "sha256", "src", "url"), where)
    url, src, sha256 = (as_text(given.get(key, ""), f"{where}.{key}") for key in ("url", "src", "sha256"))
    sha256 = sha256.lower().removeprefix("sha256:")
    name = as_text(given.get("name", (src or url.partition("?")[0]).rpartition("/")[2]), f"{where}.name")
    if (url or sha256) if src else not (re.match(r"https?://", url) and re.fullmatch(r"[0-9a-f]{64}", sha256)):
        raise SparkedgeError(
            f"Each of {where} needs an http(s) `url` and a `sha256` of 64 hex digits, or a `src` on the controller."
        )
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise SparkedgeError(f"{where} has the name '{name}'. Give a plain file name as `name`.")
    if not src:
        return ExtraFile(url, sha256, name)
    content = _read_text_file(Path(src).expanduser().absolute(), f"{where}.src")
    return ExtraFile("", hashlib.sha256(content).hexdigest(), name, base64.b64encode(content).decode())


def _read_text_file(file: Path, name: str) -> bytes:
    try:
        if file.is_file() and 0 < file.stat().st_size <= _LARGEST_TEXT:
            return file.read_bytes().decode("utf-8-sig").encode()
    except (OSError, UnicodeError) as error:
        raise SparkedgeError(f"{name}: {file} cannot be read as UTF-8 text: {error}.") from None
    raise SparkedgeError(f"{name}: the controller has no text file of at most 1 MiB at {file}, or it is empty.")
