"""Which vLLM an image has, and what that version can do."""

from __future__ import annotations

import re

_NGC_RELEASES = {
    "26.03": "0.17.1",
    "26.04": "0.19.0",
    "26.05": "0.20.1",
    "26.05.post1": "0.21.0",
    "26.07": "0.24.0",
    "26.10": "0.31.0",
    "26.10.pre1": "0.31.0",
}


def version_of_image(image: str) -> str | None:
    """The vLLM version that a well-known tag stands for. Only the image itself knows for certain."""
    repository, _, tag = image.partition("@")[0].rpartition(":")
    if repository.endswith("nvidia/vllm"):
        return _NGC_RELEASES.get(tag.partition("-")[0])
    release = re.match(r"v(\d+\.\d+\.\d+)", tag)
    return release[1] if release and "vllm-openai" in repository else None


def parse_version(text: object) -> tuple[int, int] | None:
    """Major and minor, or None where the text does not tell: a fork built without tags calls itself 0.1.dev1."""
    text = str(text).strip()
    match = re.search(r"(\d+)\.(\d+)", _NGC_RELEASES.get(text.removesuffix("-py3"), text))
    version = (int(match[1]), int(match[2])) if match else None
    return version if version and (0, 2) <= version < (20, 0) else None


def better_version(reported: str | None, assumed: str | None) -> str | None:
    """What the image says of itself, unless that tells less than its profile or its tag does."""
    return reported if reported and (parse_version(reported) or not assumed) else assumed


def takes_any_name(version: str | None) -> bool:
    """From the oldest vLLM that is known to have VLLM_SKIP_MODEL_NAME_VALIDATION."""
    return (parse_version(version) or ()) >= (0, 21)


def hashes_its_key(version: str | None) -> bool:
    """Whether VLLM_API_KEY is part of the name of its compile cache."""
    return (parse_version(version) or (1, 0)) < (0, 31)
