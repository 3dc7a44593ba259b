"""A release: one model with its commit, image and flags, in a folder whose compose file never changes."""

from __future__ import annotations

import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..._shared.copies import COPIES, read_sound
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.model.entry import Entry
from ..._shared.model.planned import Image, Weights, inner_ports
from ..._shared.model.task import TASKS, Task
from ..._shared.model.wire import Wire, build, digest
from ..._shared.paths import CACHE, STATE

RELEASES = STATE / "releases"
COMPILED = CACHE / "compiled"
RENAMED = "+"  # in an ID, between the release that started an engine and a digest of how it now serves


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
    entry: Entry
    weights: Weights
    image: Image
    snapshot: str
    port: int
    vllm_args: dict[str, Any]  # the entry's, with those that the forecast derived
    max_model_len: int
    budget_gib: float
    group: Group | None = None
    engine_names: list[str] | None = None  # the only ones to which its engine answers, or None where it answers to any

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def task(self) -> Task:
        return TASKS[self.entry.task]

    @property
    def inner_ports(self) -> list[int]:
        return inner_ports(self.entry, self.port)

    @property
    def identity(self) -> tuple[str, str | None, str]:
        """What a person means by one release, however a collection writes its files."""
        return self.entry.fingerprint, self.weights.commits, self.image.id

    @property
    def folder(self) -> Path:
        return RELEASES / self.id

    @property
    def engine_folder(self) -> Path:
        """For what its starts have shown, which other public names do not change."""
        return RELEASES / engine_of(self.id)

    @property
    def compile_cache(self) -> Path:
        return COMPILED / str(self.image.id).removeprefix("sha256:")[:12]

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

    def answers_to(self, names: Iterable[str]) -> bool:
        return self.engine_names is None or set(names) <= {self.name, *self.engine_names}

    def with_entry(self, entry: Entry) -> Release:
        """The same engine for an entry that may have other public names, or serve at other times."""
        if entry.service == self.entry.service:
            return replace(self, entry=entry)
        return replace(self, entry=entry, id=f"{engine_of(self.id)}{RENAMED}{digest(entry.service)[:6]}")

    def forget_tuning(self) -> None:
        """Ranks tune FlashInfer's kernels in step, and hang if only some find a kept result (vllm#57423)."""
        if self.group or int(self.vllm_args.get("tensor_parallel_size", 1)) > 1:
            shutil.rmtree(self.compile_cache / "vllm/flashinfer_autotune_cache", ignore_errors=True)

    def save(self) -> None:
        write_document(self.folder / "release.json", asdict(self), mode=0o600)  # An entry's `env` may hold a token.


def engine_of(release_id: str) -> str:
    """The same for all releases that differ only in their names and times of service. One engine serves them."""
    return release_id.partition(RENAMED)[0]


def model_of(release_id: str) -> str:
    return release_id.rpartition("-")[0]


def find_release(release_id: str) -> Release | None:
    return next(filter(None, (read_sound(file, read_release) for file in _record_files(release_id))), None)


def is_lost(release_id: str) -> bool:
    return not any(file.exists() for file in _record_files(release_id))


def _record_files(release_id: str) -> list[Path]:
    return [folder / release_id / "release.json" for folder in (RELEASES, RELEASES / COPIES)]


def read_release(file: Path) -> Release | None:
    document = read_document(file)
    return None if document is None else parse_release(document)


def parse_release(document: Wire) -> Release:
    return build(
        Release,
        document,
        entry=Entry.from_wire(document["entry"]),
        weights=build(Weights, document["weights"]),
        image=build(Image, document["image"]),
        group=document["group"] and build(Group, document["group"]),
        engine_names=document.get("engine_names", document["entry"]["served_names"]),  # 0.1.0's engines check them
    )


def load_release(release_id: str) -> Release:
    release = find_release(release_id)
    if release is None:
        raise SparkedgeError(
            f"{RELEASES / release_id / 'release.json'} is missing. site.yml brings back its copy. If that stops here "
            f"too, run `sudo systemctl stop 'sparkedge-engine@{model_of(release_id)}-[0-9]*'`, "
            "and site.yml deploys the model anew."
        )
    return release


def by_name(release_ids: Iterable[str]) -> dict[str, Release]:
    return {release.name: release for release in map(load_release, release_ids)}
