"""What a snapshot must hold, kept beside it so that a later run needs no network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..._shared.copies import read_sound
from ..._shared.files import read_document, write_document
from ..._shared.model.wire import Wire
from .cache import RepoCache
from .files import File


@dataclass
class Manifest:
    cache: RepoCache
    commit: str
    files: list[File]
    from_hub: bool = True  # else the list was made from the cache alone, with the Hub away
    include: list[str] = field(default_factory=list)
    verified: set[str] = field(default_factory=set)  # hashed since they were last written
    fetched: set[str] = field(default_factory=set)  # ours to prune
    with_weights: bool = True

    @classmethod
    def read(cls, cache: RepoCache, commit: str) -> Manifest | None:
        """A damaged one counts as none, so the files are checked anew and never pruned."""
        return read_sound(cache.records / f"{commit}.json", lambda path: cls._of(cache, commit, read_document(path)))

    @classmethod
    def _of(cls, cache: RepoCache, commit: str, document: Wire | None) -> Manifest | None:
        if document is None:
            return None
        files = [File(**file) for file in document["files"]]
        verified, fetched = set(document["verified"]), set(document["fetched"])
        with_weights = document.get("with_weights", True)
        return cls(cache, commit, files, document["from_hub"], document["include"], verified, fetched, with_weights)

    def write(self) -> None:
        document = {
            "repo": self.cache.repo,
            "files": [asdict(file) for file in self.files],
            "from_hub": self.from_hub,
            "include": self.include,
            "verified": sorted(self.verified),
            "fetched": sorted(self.fetched),
            "with_weights": self.with_weights,
        }
        write_document(self.record, document)

    @property
    def record(self) -> Path:
        return self.cache.records / f"{self.commit}.json"

    @property
    def snapshot(self) -> Path:
        return self.cache.snapshot(self.commit)

    def missing(self) -> list[File]:
        """The files that are absent or have the wrong size."""
        return [file for file in self.files if not file.has_size(self.snapshot / file.name)]

    def covers(self, include: Sequence[str], with_weights: bool) -> bool:
        return set(include) <= set(self.include) and self.with_weights >= with_weights

    def is_whole(self) -> bool:
        return all(file.name in self.verified for file in self.files) and not self.missing()


def snapshot_path(cache_dir: Path, repo: str, commit: str) -> Path:
    return RepoCache(cache_dir, repo).snapshot(commit)


def snapshot_is_whole(
    cache_dir: Path, repo: str, commit: str, include: Sequence[str] = (), with_weights: bool = True
) -> bool:
    """Every file, with those that `include` adds, was verified once and still has its size."""
    manifest = Manifest.read(RepoCache(cache_dir, repo), commit)
    return manifest is not None and manifest.covers(include, with_weights) and manifest.is_whole()
