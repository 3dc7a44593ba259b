"""Have an image at hand. The pull is a detached job, so it outlives a dropped connection and a later run rejoins it."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass

from ..._shared.errors import SparkedgeError
from ..job import Job
from . import puller
from .images import Image, find_image

# What Docker says, and what to do about it.
CAUSES = (
    (r"no space left", "Docker's disk is full. Run the playbook prune.yml, or see `docker system df`."),
    (r"no matching manifest|does not match the specified platform", "It has no build for this host's processor."),
    (
        r"Incorrect Repository Format",
        "Docker 29 and this registry disagree about some images (NVIDIA/dcgm-exporter#659). Try another tag or "
        "another version of Docker, or load the image with `docker load`.",
    ),
    (r"toomanyrequests|Too Many Requests", "The registry limits pulls. Wait, or run `sudo docker login` on the host."),
    (
        r"nvcr\.io/.*(?:[Uu]nauthorized|authentication required)",
        "NVIDIA's registry refuses an expired login even for a public image. Run `sudo docker logout nvcr.io` on the "
        "host. Only a private image needs `sudo docker login nvcr.io`.",
    ),
    (
        r"manifest unknown|not found|does not exist|denied|unauthorized|no basic auth",
        "Check its name and tag. Build or load a local image on the host first; for a private one, "
        "run `sudo docker login` there.",
    ),
    (r"", "Check that the host reaches the registry, or load the image there with `docker load`."),
)


@dataclass(frozen=True)
class Pull:
    image: Image | None
    changed: bool = False
    progress: str | None = None  # while it goes on
    warning: str | None = None


def pull_image(reference: str, update: bool, check_mode: bool, wait: float) -> Pull:
    job = Job.find("pull", reference)
    present = find_image(reference)
    if present and not job.is_running() and not (update and _can_update(present)):
        return Pull(present)
    if check_mode:
        return Pull(present, changed=present is None)
    with job.control():
        if not job.is_running():
            job.remove()
            job.write("order", {"time": time.time()})
            job.start(puller, {"image": reference}, f"Pull of {reference}")
    if not job.wait(time.monotonic() + wait):
        return Pull(None, changed=present is None, progress=_progress(reference, job))
    with job.control():
        error = job.read("outcome").get("error", f"the pull was cut off. {job.log()}".strip())
        if not job.is_running():
            job.remove()
    image = find_image(reference)
    if image is None:
        cause = explain(reference, error or "")
        raise SparkedgeError(
            f"The image {reference} is not on this host and cannot be pulled. {cause}\nDocker said: {error}"
        )
    if present and image.id == present.id:
        return Pull(image, warning=error and f"{reference} stays as it is, because it cannot be pulled: {error}")
    return Pull(image, changed=True)


def explain(reference: str, error: str) -> str:
    return next(advice for pattern, advice in CAUSES if re.search(pattern, f"{reference} {error}"))


def _can_update(image: Image) -> bool:
    """Whether a pull could give something newer. Never for a digest, an ID, or an image that was built here."""
    is_id = image.id.removeprefix("sha256:").startswith(image.reference.removeprefix("sha256:"))
    return bool(image.digests) and "@" not in image.reference and not is_id


def _progress(reference: str, job: Job) -> str:
    layers: dict[str, str] = job.read("progress").get("layers", {})
    unpacked = sum(state in ("Pull complete", "Already exists") for state in layers.values())
    fetched = unpacked + sum(state == "Download complete" for state in layers.values())
    minutes, seconds = divmod(int(time.time() - job.read("order").get("time", time.time())), 60)
    counts = f"{fetched} of {len(layers)} layers fetched, {unpacked} unpacked"
    return f"{reference}: {50 * (fetched + unpacked) // max(len(layers), 1)}%, {counts}, after {minutes}:{seconds:02}"
