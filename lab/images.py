"""The images that the lab's hosts boot from: a Debian root, then a script of lab/files/setup in a container."""

from __future__ import annotations

from collections.abc import Callable

import docker

from lab import downloads
from lab.cache import contents, fingerprint
from lab.system import SOURCE, LabError, locked, say

_REPOSITORY = "sparkedge-lab"
_SETUP = SOURCE / "files" / "setup"


def host_image(engine: docker.DockerClient, name: str) -> str:
    """The tag of the image that `topology.Host.image` names, built if need be."""
    if name in ("debian12", "debian13"):
        release = downloads.DEBIAN_12 if name == "debian12" else downloads.DEBIAN_13
        return _derive(engine, name, _import(engine, release), "server.sh", release)
    parent = host_image(engine, "debian13")
    return _derive(engine, name, parent, f"{name}.sh", downloads.DEBIAN_13)


def _ensure(engine: docker.DockerClient, name: str, recipe: object, build: Callable[[str], None]) -> str:
    tag = f"{name}-{fingerprint(recipe)}"
    with locked(f"image-{tag}"):
        if not engine.images.list(f"{_REPOSITORY}:{tag}"):
            say(f"building image {name}")
            build(tag)
    return f"{_REPOSITORY}:{tag}"


def _import(engine: docker.DockerClient, release: str) -> str:
    root = downloads.debian_root(release)

    def build(tag: str) -> None:
        engine.api.import_image_from_file(str(root), repository=_REPOSITORY, tag=tag)

    return _ensure(engine, release, root.parent.name, build)


def _derive(engine: docker.DockerClient, name: str, parent: str, script: str, release: str) -> str:
    packages = downloads.debian_packages(release)

    def build(tag: str) -> None:
        container = engine.containers.run(
            parent,
            ["sh", "-eu", f"/mnt/setup/{script}", release],
            volumes=[f"{_SETUP}:/mnt/setup:ro", f"{packages}:/mnt/packages:ro"],
            network_mode="none",
            detach=True,
        )
        try:
            if container.wait()["StatusCode"]:
                raise LabError(f"{script} failed:\n{container.logs(tail=40).decode()}")
            container.commit(_REPOSITORY, tag)
        finally:
            container.remove(force=True)

    scripts = dict(contents(_SETUP))
    return _ensure(engine, name, (parent, scripts[script], scripts["install.sh"]), build)
