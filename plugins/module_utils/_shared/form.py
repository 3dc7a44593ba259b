"""A request's body on the wire: JSON, or a multipart form if one of its fields is a WAV recording."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping


def is_upload(body: object) -> bool:
    return isinstance(body, Mapping) and any(isinstance(value, bytes) for value in body.values())


def encode(body: Mapping[str, object]) -> tuple[str, bytes]:
    """The content type and the bytes."""
    if not is_upload(body):
        return "application/json", json.dumps(body).encode()
    boundary, payload = os.urandom(16).hex(), b""
    for name, value in body.items():
        file = '; filename="sample.wav"\r\nContent-Type: audio/wav' if isinstance(value, bytes) else ""
        payload += f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"{file}\r\n\r\n'.encode()
        payload += (value if isinstance(value, bytes) else str(value).encode()) + b"\r\n"
    return f"multipart/form-data; boundary={boundary}", payload + f"--{boundary}--\r\n".encode()


def curl_arguments(body: Mapping[str, object]) -> list[str]:
    """The same request for a person to send, with a recording of their own."""
    if is_upload(body):
        return ["-F", f"model={body['model']}", "-F", "file=@speech.wav"]
    return ["-H", "Content-Type: application/json", "-d", json.dumps(body)]
