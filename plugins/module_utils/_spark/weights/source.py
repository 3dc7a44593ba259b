"""Where a model comes from and where it goes, from settings as people type them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ..._shared.coerce import as_secret, as_text
from ..._shared.errors import SparkedgeError
from ..._shared.model.references import ADAPTER, GGUF, MODEL, TOKENIZER

HUB = "https://huggingface.co"
DEFAULT_CACHE = "/srv/huggingface/hub"
COMMIT = re.compile(r"[0-9a-f]{40}")
# The options of doc_fragments/hub.py. Paths are plain text, since Ansible would expand ~ to root's home.
ARGUMENT_SPEC: dict[str, dict[str, object]] = {
    "repo": {"type": "str"},
    "path": {"type": "str"},
    "kind": {"type": "str", "default": MODEL, "choices": [MODEL, ADAPTER, TOKENIZER, GGUF]},
    "quant": {"type": "str"},
    "revision": {"type": "str", "default": "main"},
    "update": {"type": "bool", "default": False},
    "cache_dir": {"type": "str", "default": DEFAULT_CACHE},
    "token": {"type": "str", "no_log": True},
    "endpoint": {"type": "str"},
}
_ADDRESS = re.compile(r"(?:hf://|https?://[^/]+/|(?:www\.)?(?:huggingface|hf)\.co/)(?:models/)?([^?#]*).*", re.I)
_REPO = re.compile(r"(?!.*(--|\.\.))(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_REVISION = re.compile(r"(?!.*\.\.)\w[\w.+/@=-]*")
_PAGES = ("tree", "blob", "resolve", "commit")


@dataclass(frozen=True)
class Source:
    repo: str
    revision: str = "main"
    endpoint: str = HUB
    token: str = field(default="", repr=False)


def parse_source(repo: object, revision: object = None, endpoint: object = None, token: object = None) -> Source:
    name, pasted_revision = _parse_repo(as_text(repo, "repo"))
    wanted = as_text(revision or "main", "revision")
    if pasted_revision and wanted in ("main", pasted_revision):
        wanted = pasted_revision
    elif pasted_revision not in ("", "main"):
        raise SparkedgeError(f"The address of {name} names revision {pasted_revision}, not {wanted}. Give only one.")
    if not _REVISION.fullmatch(wanted):
        raise SparkedgeError(f"revision must be a branch, a tag or a commit, not {wanted!r}.")
    secret = as_secret(token, "The Hugging Face token")
    if not secret.isascii() or " " in secret:
        raise SparkedgeError("The Hugging Face token has a space or a stray character in it. Paste only the token.")
    return Source(name, wanted.lower() if COMMIT.fullmatch(wanted.lower()) else wanted, _endpoint(endpoint), secret)


def parse_cache_dir(value: object) -> Path:
    path = absolute_path(value or DEFAULT_CACHE, "cache_dir")
    if any(path.glob("hub/models--*")) and not any(path.glob("models--*")):
        raise SparkedgeError(f"{path} holds a cache in its folder 'hub'. Set cache_dir to {path / 'hub'}.")
    return path


def local_folder(repo: object, path: object) -> Path | None:
    """The model folder that was named, under either option, or None for a model on the Hub."""
    if path or str(repo).strip().startswith(("/", "~", "./", "../")):
        return absolute_path(path or repo, "The model folder")
    return None


def absolute_path(value: object, name: str) -> Path:
    text = as_text(value, name)
    if not text.startswith("/"):
        reason = " Under become, ~ is root's home and not yours." if text.startswith("~") else ""
        raise SparkedgeError(f"{name} must be an absolute path, not {text!r}.{reason}")
    return Path(os.path.normpath(text))


def _parse_repo(text: str) -> tuple[str, str]:
    address = _ADDRESS.fullmatch(text)
    parts = (address[1] if address else text).strip("/").split("/")
    revision = ""
    if len(parts) > 3 and parts[2] in _PAGES:
        revision = unquote("/".join(parts[3 : 6 if parts[3] == "refs" else 4]))
        parts = parts[:2]
    name = "/".join(parts).removesuffix(".git")
    if not _REPO.fullmatch(name):
        raise SparkedgeError(f"repo must be a model's name on the Hub, such as Qwen/Qwen3-8B, not {text!r}.")
    return name, revision


def _endpoint(value: object) -> str:
    text = as_text(value or os.environ.get("HF_ENDPOINT") or HUB, "endpoint").rstrip("/")
    if "@" in text:
        raise SparkedgeError("endpoint must not hold a user name or a password. Give the mirror's token as the token.")
    url = text if "://" in text else f"https://{text}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url
    except ValueError:
        valid = False
    if not valid:
        raise SparkedgeError(f"endpoint must be the address of a Hub mirror, such as {HUB}, not {text!r}.")
    return parts.geturl()
