"""Where a model and its image come from: Hub repositories, image names and the vLLM versions behind them."""

from __future__ import annotations

import re
from urllib.parse import unquote, urlsplit

from .._coerce import as_text
from .._errors import SparkedgeError

_REPO = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_IMAGE = re.compile(r"([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?", re.ASCII)
_NGC_RELEASES = {
    "26.03": "0.17.1",
    "26.04": "0.19.0",
    "26.05": "0.20.1",
    "26.05.post1": "0.21.0",
    "26.07": "0.24.0",
    "26.10": "0.31.0",
    "26.10.pre1": "0.31.0",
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
    if re.fullmatch(r"[^:]+:(\w+-)?(I?Q\d|B?F\d\d|MXFP4)\w*|.+/.+/.+\.gguf", repo, re.IGNORECASE):
        raise gguf_refusal(name, repo)
    if not _REPO.fullmatch(repo) or ".." in repo:
        raise SparkedgeError(f"{name} must be a Hub id such as Qwen/Qwen3.6-35B-A3B-FP8, not '{repo}'.")
    return repo, revision or None


def gguf_refusal(where: str, model: str) -> SparkedgeError:
    return SparkedgeError(
        f"{where} names {model}, a model in llama.cpp's GGUF format, which is neither fetched nor forecast here. "
        "Use a safetensors build of it, such as FP8 or NVFP4."
    )


def parse_image(value: object, name: str) -> str:
    image = re.sub(r"^(docker pull\s+|docker://)", "", as_text(value, name))
    if not _IMAGE.fullmatch(image):
        raise SparkedgeError(f"{name} must be an image such as nvcr.io/nvidia/vllm:26.05.post1-py3, not '{image}'.")
    return image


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
