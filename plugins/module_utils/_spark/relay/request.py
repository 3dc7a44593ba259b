"""A client's request, as an engine behind the relay gets it."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ..._shared.errors import SparkedgeError
from ..._usage.hazards import find_hazard

# Their streams report their usage only when asked.
_ASK_FOR_USAGE = ("/v1/chat/completions", "/v1/completions")
_HOLD_PARTS = ("messages", "input", "content", "output")


@dataclass(frozen=True)
class Request:
    body: bytes
    hides_usage: bool = False  # we have asked for the chunk with the usage, and the client does not expect it


def prepare(route: str, body: bytes, model: str, media_domains: Collection[str]) -> Request:
    """The engine gets only what was read here, since its own parser might read more."""
    try:
        request = json.loads(body)
        hazard = find_hazard(body, float("inf")) or next(_foreign_media(request, media_domains), "")
    except (AttributeError, RecursionError, ValueError):
        raise SparkedgeError("The body must be one JSON object.") from None
    if hazard:
        raise SparkedgeError(hazard)
    request["model"] = model
    request.pop("priority", None)  # Only the owner gives one.
    options = request["stream_options"] if isinstance(request.get("stream_options"), dict) else {}
    hides_usage = route in _ASK_FOR_USAGE and bool(request.get("stream")) and not options.get("include_usage")
    if hides_usage:
        request["stream_options"] = {**options, "include_usage": True}
    return Request(json.dumps(request).encode(), hides_usage)


def _foreign_media(part: dict[str, Any], domains: Collection[str]) -> Iterator[str]:
    """An engine would fetch such an address from inside the owner's network, or read it as a file."""
    for name, value in part.items():
        if name in _HOLD_PARTS and isinstance(value, list):
            for item in value:
                yield from _foreign_media(item, domains) if isinstance(item, dict) else ()
        elif name.endswith("_url") or name in ("source", "image", "video", "audio", "input_audio", "input_video"):
            inner = (value.get("url") or value.get("data")) if isinstance(value, dict) else value
            for address in inner if isinstance(inner, list) else [inner]:
                if _is_foreign(str(address or ""), domains) and not _is_plain_text(value):
                    yield f"{name} must hold the file itself, as in a data: URL. This endpoint fetches no media."


def _is_foreign(address: str, domains: Collection[str]) -> bool:
    # Base64 has no dot or colon, but that of a JPEG begins like a path.
    is_base64 = not {".", ":"} & {*address[:4096]} and (len(address) > 4096 or not address.startswith("/"))
    return not (is_base64 or address.startswith(("data:", "/9j/")) or urlsplit(address).hostname in domains)


def _is_plain_text(source: object) -> bool:
    return isinstance(source, dict) and source.get("type") == "text" and "url" not in source
