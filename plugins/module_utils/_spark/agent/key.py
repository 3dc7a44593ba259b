"""The engines' API key, in a .env file outside the releases so that no rollback brings an old one back."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from ..._shared.coerce import as_secret
from ..._shared.copies import read_kept, remove_kept, write_kept
from ..._shared.errors import SparkedgeError
from ..._shared.paths import CONFIG
from .dotenv import read_dotenv

KEY_FILE = CONFIG / ".env"
STAGED_KEY_FILE = CONFIG / "staged.env"  # the key that the next switch brings
VARIABLE = "VLLM_API_KEY"


def clean_key(value: object, name: str) -> str:
    key = as_secret(value, name)
    if not re.fullmatch(r"[!-~]*", key) or re.search(r"""['"\\]""", key):
        raise SparkedgeError(
            f"{name} has a space, a quote, a backslash or a non-ASCII character, which a bearer token cannot carry. "
            "Choose another key, or leave it empty to have one generated."
        )
    return key


def read_key(file: Path | None = None) -> str:
    return read_kept(file or KEY_FILE, read_key_file) or ""


def read_key_file(file: Path) -> str | None:
    """A line that is cut short has lost its closing quote, and what is left of it must not pass for the key."""
    key = read_dotenv(file).get(VARIABLE, "")
    return key if key and not key.startswith("'") else None


def key_line(key: str) -> str:
    # Single quotes stop Compose and systemd from reading $ and # in the key.
    return f"{VARIABLE}='{key}'\n"


def write_key(key: str, file: Path | None = None) -> None:
    if (read_key_file(file or KEY_FILE) or "") != key:
        write_kept(file or KEY_FILE, f"# format: 1\n{key_line(key)}", 0o600)


def stage_key(key: str) -> None:
    """A key that serves stays in force until a switch has ended, as the edge has to learn the new one first."""
    if read_key() in ("", key):
        write_key(key)
        remove_kept(STAGED_KEY_FILE)
    else:
        write_key(key, STAGED_KEY_FILE)


def staged_key() -> str:
    return read_key(STAGED_KEY_FILE) or read_key()


def key_digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
