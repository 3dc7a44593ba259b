"""A release: one model with its commit, image and flags, in a folder whose compose file never changes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .._errors import SparkedgeError
from .._files import read_document, write_document
from .._paths import STATE

RELEASES = STATE / "releases"
STANDBY_OFFSET = 10000


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def weights_source(entry: Mapping[str, Any]) -> str:
    return str(entry["path"] or f"{entry['repo']}@{entry['revision']}")


def port_pair(port: int) -> tuple[int, int]:
    """A model's own port, and the one that its successor takes in a switch with no gap."""
    return port, port + STANDBY_OFFSET


@dataclass(frozen=True)
class Group:
    """This host's place in a model that spans several Sparks. The id is the same on all of them."""

    id: str
    rank: int
    addresses: list[str]
    interfaces: list[str]


@dataclass(frozen=True)
class Release:
    id: str
    entry: dict[str, Any]  # the inventory's entry, resolved
    weights: dict[str, Any]  # commit, model_config, checkpoint_gib
    image: dict[str, Any]  # id, vllm_version, command
    snapshot: str
    port: int
    vllm_args: dict[str, Any]
    max_model_len: int
    budget_gib: float
    group: Group | None = None

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    @property
    def task(self) -> str:
        return str(self.entry["task"])

    @property
    def source(self) -> str:
        return weights_source(self.entry)

    @property
    def folder(self) -> Path:
        return RELEASES / self.id

    @property
    def follows(self) -> bool:
        """A rank above 0 serves no HTTP, and starts when its leader does."""
        return self.group is not None and self.group.rank > 0

    @property
    def leader(self) -> str:
        """The fabric address of its group's rank 0."""
        return self.group.addresses[0] if self.group else ""

    @property
    def group_id(self) -> str:
        return self.group.id if self.group else ""

    def save(self) -> None:
        write_document(self.folder / "release.json", asdict(self))


def find_release(release_id: str) -> Release | None:
    document = read_document(RELEASES / release_id / "release.json")
    if document is None:
        return None
    group = document.pop("group")
    return Release(**document, group=group and Group(**group))


def load_release(release_id: str) -> Release:
    release = find_release(release_id)
    if release is None:
        raise SparkedgeError(f"The release {RELEASES / release_id} is gone. Restore that folder, or run teardown.yml.")
    return release


def by_name(release_ids: Iterable[str]) -> dict[str, Release]:
    return {release.name: release for release in map(load_release, release_ids)}
