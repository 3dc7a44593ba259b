"""Remove the images that we pulled or built and no longer need."""

from __future__ import annotations

import shutil
from collections.abc import Collection

from ..._shared.process import attempt, run
from .check import findings_folder
from .derived import REPOSITORY
from .images import Image, find_image
from .ledger import editing_ledger, pulled_images


def prune_images(keep_ids: Collection[str], check_mode: bool) -> list[str]:
    """The names of the images removed. One that somebody has tagged again, or made a container of, stays."""
    removed = []
    # A base cannot go before the images that were derived from it.
    for image_id, reference in sorted(pulled_images().items(), key=lambda item: not item[1].startswith(REPOSITORY)):
        if image_id in keep_ids:
            continue
        image = find_image(image_id)
        if image and _used_by_others(image, reference):
            continue
        if image and not check_mode and attempt("docker", "image", "rm", image_id, timeout=600).returncode:
            continue  # Docker knows of a use that we do not, such as an image built on this one.
        if image:
            removed.append(reference if image.tags else f"{reference} ({image_id[:19]})")
        if not check_mode:
            shutil.rmtree(findings_folder(image_id), ignore_errors=True)
            with editing_ledger() as pulled:
                pulled.pop(image_id, None)
    return removed


def _used_by_others(image: Image, reference: str) -> bool:
    ours = {_short_name(reference), _short_name(reference) + ":latest"}
    if any(tag not in ours for tag in image.tags):
        return True
    return bool(run("docker", "ps", "--all", "--quiet", f"--filter=ancestor={image.id}").strip())


def _short_name(reference: str) -> str:
    return reference.removeprefix("docker.io/").removeprefix("library/")
