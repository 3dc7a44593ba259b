"""Container images as plain folders, and their way into the mirror's registry.

A folder has skopeo's `dir:` layout: manifest.json, and each blob under its SHA-256. Layers stay uncompressed and
are linked into the registry's storage, because packing and pushing 3 GB would take longer than all the rest.
"""

from __future__ import annotations

import hashlib
import json
import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

from lab.system import STATE, locked

_OCI = "application/vnd.oci.image"


def storage() -> Path:
    folder = STATE / "registry"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_image(folder: Path, layers: Sequence[Path], config: Mapping[str, object]) -> None:
    """Make `folder` an image of these tar files, with `config` as its Entrypoint, Env and so on."""
    blobs = [_add_blob(folder, layer, "layer.v1.tar") for layer in layers]
    description = folder / "config.json"
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    rootfs = {"type": "layers", "diff_ids": [blob["digest"] for blob in blobs]}
    description.write_text(
        json.dumps({"architecture": architecture, "os": "linux", "config": config, "rootfs": rootfs})
    )
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_OCI}.manifest.v1+json",
        "config": _add_blob(folder, description, "config.v1+json"),
        "layers": blobs,
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


def publish(folder: Path, name: str) -> None:
    """Let the registry serve the image in `folder` as `name`, which is REPOSITORY:TAG."""
    repository, tag = name.split(":")
    root = storage() / "docker" / "registry" / "v2"
    links = root / "repositories" / repository
    manifest = folder / "manifest.json"
    described = json.loads(manifest.read_text())
    with locked("registry"):
        for blob in (described["config"], *described["layers"]):
            digest = blob["digest"].removeprefix("sha256:")
            _store(root, folder / digest, digest, links / "_layers" / "sha256" / digest)
        digest = _sha256(manifest)
        _store(root, manifest, digest, links / "_manifests" / "revisions" / "sha256" / digest)
        _store(root, manifest, digest, links / "_manifests" / "tags" / tag / "current")


def _store(root: Path, file: Path, digest: str, link: Path) -> None:
    data = root / "blobs" / "sha256" / digest[:2] / digest / "data"
    if not data.exists():
        data.parent.mkdir(parents=True, exist_ok=True)
        os.link(file, data)
    link.mkdir(parents=True, exist_ok=True)
    (link / "link").write_text(f"sha256:{digest}")


def _add_blob(folder: Path, file: Path, kind: str) -> dict[str, object]:
    digest = _sha256(file)
    os.link(file, folder / digest)
    return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": file.stat().st_size}


def _sha256(file: Path) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as source:
        while block := source.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
