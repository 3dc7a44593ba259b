"""Where a model and its image come from: Hub repositories and image names."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from ...module_utils._shared.coerce import as_text
from ...module_utils._shared.errors import SparkedgeError

_REPO = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_IMAGE = re.compile(r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?", re.ASCII)
_GGUF = [
    re.compile(pattern)
    for pattern in (
        r"(?P<whole>\S+/(blob|resolve)/[^/]+)/(?P<quant>[^?]+\.gguf)(\?.*)?",  # a file's page on the Hub
        r"(?P<whole>/.*)/(?P<quant>[^/]+\.gguf)",
        r"(?P<whole>(\w+://)?[^:@]+):(?!\d+/)(?P<quant>\w[\w./+-]*)(?P<revision>@\S+)?",
        r"(?P<whole>(hf://)?[\w.-]+/[\w.-]+)/(?P<quant>\S+\.gguf)",
    )
]
# eugr's build script and sparkrun make these local tags by pulling the published images.
PUBLISHED = {
    **dict.fromkeys(
        ("vllm-node", "vllm-node-tf5", "sparkrun-eugr-vllm", "sparkrun-eugr-vllm-tf5"), "eugr/spark-vllm:latest"
    ),
    "vllm-node-b12x": "eugr/spark-vllm-b12x:latest",
}


def parse_repo(value: object, name: str) -> tuple[str, str | None]:
    """The repository id and any revision, from `org/name`, `org/name@revision` or a page's address on the Hub."""
    text = as_text(value, name)
    revision = None
    if re.match(r"(https?://|(www\.)?(huggingface\.co|hf\.co)/)", text, re.IGNORECASE):
        parts = urlsplit(text if "://" in text else f"https://{text}").path.strip("/").split("/")
        if parts[0] in ("collections", "datasets", "spaces"):
            raise SparkedgeError(f"{name} is a page under {parts[0]}/ on the Hub. Give a model's page or its id.")
        repo, page = "/".join(parts[:2]).removesuffix(".git"), parts[2:]
        if page[1:] and page[0] in ("blob", "commit", "resolve", "tree"):
            revision = unquote("/".join(page[1:4]) if page[1] == "refs" else page[1])
    elif text.startswith(("/", "~", ".")):
        raise SparkedgeError(f"{name} is '{text}', a folder. Give a model folder on the Spark as `path`.")
    else:
        repo, _, revision = text.removeprefix("hf://").rstrip("/").partition("@")
    if not _REPO.fullmatch(repo) or ".." in repo:
        raise SparkedgeError(f"{name} must be a Hub id such as Qwen/Qwen3.6-35B-A3B-FP8, not '{repo}'.")
    return repo, revision or None


def split_quant(text: str) -> tuple[str, str | None]:
    """A repository or a folder, and the quantisation or the GGUF file that is named after it."""
    text = text.strip()
    for pattern in _GGUF:
        if found := pattern.fullmatch(text):
            return found["whole"] + (found.groupdict().get("revision") or ""), found["quant"]
    return text, None


def parse_image(value: object, name: str) -> str:
    image = re.sub(r"^(docker pull\s+|docker://)", "", as_text(value, name))
    if not _IMAGE.fullmatch(image):
        raise SparkedgeError(f"{name} must be an image such as nvcr.io/nvidia/vllm:26.10.pre1-py3, not '{image}'.")
    return image
