"""The engines' API key, in a .env file outside the releases so that no rollback brings an old one back."""

from __future__ import annotations

import hashlib
import re

from .._coerce import as_secret
from .._errors import SparkedgeError
from .._files import write_atomic
from .._paths import CONFIG
from .dotenv import read_dotenv

KEY_FILE = CONFIG / ".env"
VARIABLE = "VLLM_API_KEY"


def clean_key(value: object, name: str) -> str:
    key = as_secret(value, name)
    if not re.fullmatch(r"[!-~]*", key) or re.search(r"""['"\\]""", key):
        raise SparkedgeError(
            f"{name} has a space, a quote, a backslash or a non-ASCII character, which a bearer token cannot carry. "
            "Choose another key, or leave it empty to have one generated."
        )
    return key


def read_key() -> str:
    return read_dotenv(KEY_FILE).get(VARIABLE, "")


def write_key(key: str) -> None:
    # Single quotes stop Compose from reading $ and # in the key.
    write_atomic(KEY_FILE, f"# format: 1\n{VARIABLE}='{key}'\n", 0o600)


def key_digest(key: str | None = None) -> str:
    return hashlib.sha256((read_key() if key is None else key).encode()).hexdigest()
