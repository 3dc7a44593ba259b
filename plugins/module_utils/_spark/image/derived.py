"""An image with a recipe's mods applied. They run once, in a container that has no mount, no GPU and no secret."""

from __future__ import annotations

import json
from dataclasses import replace

from ..._shared.errors import SparkedgeError
from ..._shared.model.entry import Mods
from ..._shared.process import attempt, run
from .container import container_of, explain_limit
from .images import Image, find_image
from .ledger import editing_ledger

REPOSITORY = "sparkedge-mods"
BUILD_SECONDS = 1800
# The archive comes on standard input. The scripts get none, so a question cannot stall them.
UNPACK_AND_APPLY = 'mkdir -p "$1" && base64 -d | tar -xzf - -C "$1" && exec bash "$1/$2" </dev/null 2>&1'


def find_derived(image: Image, mods: Mods) -> Image | None:
    """`image` is the base, or the derived image itself where a release has pinned that."""
    own_tag = next((tag for tag in image.tags if tag.startswith(_tag_start(mods))), None)
    found = find_image(own_tag or _tag(image, mods))
    # Each host builds its own layer, and no two are alike. The tag names the base and the mods.
    return found and replace(found, content=found.reference)


def derive_image(base: Image, mods: Mods) -> Image:
    tag = _tag(base, mods)
    command = ["bash", "-c", UNPACK_AND_APPLY, "mods", Mods.FOLDER, Mods.SCRIPT]
    with container_of(base, "mods", command, [], BUILD_SECONDS) as container:
        start = ("docker", "start", "--attach", "--interactive", container)
        result = attempt(*start, stdin=mods.archive, timeout=BUILD_SECONDS)
        if result.returncode:
            log = (result.stdout + result.stderr).strip()
            step = next((name for name in reversed(mods.names) if Mods.STEP + name in log.splitlines()), "The mods")
            cause = explain_limit(result.returncode, log) or f"It ended with:\n{log[-2000:]}"
            raise SparkedgeError(f"{step} failed in {base.reference}. A mod may fit only another image. {cause}")
        # A commit keeps the container's entry point. `env` runs its arguments, as having no entry point does.
        entrypoint = json.dumps(base.entrypoint or ["env"])
        image_id = run("docker", "commit", f"--change=ENTRYPOINT {entrypoint}", container, tag, timeout=BUILD_SECONDS)
    with editing_ledger() as ours:
        ours[image_id.split()[-1]] = tag
    return Image(tag, image_id.split()[-1], base.entrypoint, (tag,), content=tag)


def _tag(base: Image, mods: Mods) -> str:
    return _tag_start(mods) + base.content


def _tag_start(mods: Mods) -> str:
    return f"{REPOSITORY}:{mods.sha256[:12]}-on-"
