"""Takes keys, host names, addresses and prompts out of text that is going to be made public."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from ipaddress import ip_address
from typing import Any

from .._shared.masks import mask_keys

SECRET = "<secret>"
SHORTEST_SECRET = 4  # The 1 of USE_AUTH=1 is none, and would be found in every figure.
SECRET_NAME = re.compile(r"KEY|SECRET|PASS|AUTH|CREDENTIAL|TOKEN(?!S|IZ)", re.IGNORECASE)
# These tell which image ran or where a fault is described, and nothing of the owner.
PUBLIC_HOSTS = ("nvcr.io", "docker.io", "ghcr.io", "quay.io", "github.com", "huggingface.co", "docs.vllm.ai")

# Python's dotted names look like host names, so a host is known by its ending, or by the port or path after it.
_ENDINGS = "com|net|org|io|ai|cloud|local|lan|home|arpa|internal|intranet|corp|localdomain|test|example"
_COUNTRY = "[a-z]{2}(?<!py|so|sh|cc|cu|md|pt|gz|nn|fx|id)"  # but for what mostly ends a file's or a module's name
_DOTTED = r"(?:[a-z0-9-]{1,63}\.)+"
_LAST_LABEL = rf"(?:{_ENDINGS}|{_COUNTRY})(?![\w-]|\.\w)|[a-z]{{2,}}(?=(?::\d+)?/)"
_HOST = re.compile(rf"(?<![\w./-]){_DOTTED}(?:{_LAST_LABEL})", re.IGNORECASE)
_URL = re.compile(r"\b([a-z][a-z0-9+]{1,15}://)([^\s/'\"]+)([^\s'\"]*)", re.IGNORECASE)
_IPV4 = re.compile(r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)")
_IPV6 = re.compile(r"(?<![\w:])[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{1,4}(?!\w)", re.IGNORECASE)
_SHAPES = [
    (re.compile(pattern, re.IGNORECASE), mask)
    for pattern, mask in (
        (r"\x1b\[[0-9;]*[A-Za-z]", ""),
        (r"\b(?:sk-|nvapi-|hf_(?=[a-z0-9]{20}))[\w-]{8,}|(?<=Bearer )\S+|(?<='api_key': )\[[^\]]*\]", SECRET),
        (r"""(\b(?:prompt|prompt_token_ids|messages|content|input|input_value|output)['"]?[:=]).*""", r"\1 <text>"),
        (r"(?<![\w.+-])[\w.+-]+@(?:[a-z0-9-]+\.)+(?!service\b)[a-z]{2,}\b", "<email>"),
        (r"\b(?:[0-9a-f]{2}:){5,}[0-9a-f]{2}\b|\bGPU-[0-9a-f-]{36}", "<address>"),
        (r"(?<=host=')[^']+|(?<=lookup )[\w-]+(?=:| on )", "<host>"),
        (r"(?<=/home/)[^/\s'\"]+", "<user>"),
    )
]


def in_every_text(value: Any, change: Callable[[str], str]) -> Any:
    """The keys of mappings are the collection's or vLLM's own words, and stay."""
    if isinstance(value, Mapping):
        return {str(key): in_every_text(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [in_every_text(item, change) for item in value]
    return change(str(value)) if isinstance(value, str) else value


def secrets_in(settings: Any, name: str = "") -> Iterator[str]:
    """Each text under a secret's name, however deep, and each that names a secret itself, as JSON may."""
    if isinstance(settings, Mapping):
        for key, item in settings.items():
            yield from secrets_in(item, f"{name}.{key}")
    elif isinstance(settings, list):
        for item in settings:
            yield from secrets_in(item, name)
    elif isinstance(settings, str) and (SECRET_NAME.search(name) or mask_keys(settings) != settings):
        yield settings


def mask_secrets(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, SECRET)
    return text


def mask_identity(text: str, names: Mapping[str, str]) -> str:
    """`names` has what stands for each name that is known. The rest is found by its shape."""
    for pattern, mask in _SHAPES:
        text = pattern.sub(mask, text)
    text = _URL.sub(lambda url: url[0].partition("?")[0] if url[2] in PUBLIC_HOSTS else f"{url[1]}<host>", text)
    text = _IPV6.sub(_mask_address, _IPV4.sub(_mask_address, text))
    text = _HOST.sub(lambda host: host[0] if host[0] in PUBLIC_HOSTS else "<host>", text)
    labels = {name.lower(): label for name, label in names.items() if name}
    # In one pass and never after a <, so that a host which is called "host" does not spoil the masks.
    choices = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    known = re.compile(rf"(?<![a-z0-9<])(?:{choices})(?![a-z0-9])", re.IGNORECASE)
    return known.sub(lambda name: labels[name[0].lower()], text) if labels else text


def _mask_address(found: re.Match[str]) -> str:
    try:
        ip_address(found[0])
    except ValueError:
        return found[0]
    return "<address>"
