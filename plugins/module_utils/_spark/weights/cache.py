"""One repository's folder in a Hugging Face cache, which its owner may also use with `hf` and other programs."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..._shared.copies import read_sound
from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_atomic, write_document
from ..job import is_locked
from .files import File, size_of
from .progress import amount
from .source import COMMIT

RECORDS = ".sparkedge"
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_LARGEST_MARGIN = 2 * 1024**3


@dataclass(frozen=True)
class RepoCache:
    root: Path
    repo: str

    @property
    def folder(self) -> Path:
        return self.root / f"models--{self.repo.replace('/', '--')}"

    @property
    def locks(self) -> Path:
        return self.root / ".locks" / self.folder.name

    @property
    def records(self) -> Path:
        return self.folder / RECORDS

    def snapshot(self, commit: str) -> Path:
        return self.folder / "snapshots" / commit

    def blob(self, file: File) -> Path:
        return self.folder / "blobs" / (file.checksum or "unknown")

    def pins(self) -> dict[str, str]:
        """The commit that each revision stays at. Unlike `refs`, no `hf download` moves these."""
        return dict((read_sound(self.records / "pins.json", read_document) or {}).get("pins", {}))

    def write_pins(self, pins: dict[str, str]) -> None:
        write_document(self.records / "pins.json", {"pins": pins})

    def ref(self, revision: str) -> str | None:
        path = self.folder / "refs" / revision
        commit = path.read_text(errors="replace").strip() if path.is_file() else ""
        return commit if COMMIT.fullmatch(commit) else None

    def write_ref(self, revision: str, commit: str) -> None:
        write_atomic(self.folder / "refs" / revision, commit)

    def discard(self, commit: str, file: File) -> None:
        """Make room for a new copy. No link is followed: a blob may lead into a store that others share."""
        link, blob = self.snapshot(commit) / file.name, self.blob(file)
        if link.resolve() == blob.resolve() or not file.has_size(blob):
            blob.unlink(missing_ok=True)
        link.unlink(missing_ok=True)

    def partials(self) -> list[Path]:
        return list(self.folder.glob("blobs/*.incomplete"))

    def orphans(self) -> list[Path]:
        """Partial files that nobody writes. huggingface_hub never takes them up again."""
        return [path for path in self.partials() if not is_locked(self.locks / f"{path.name.split('.')[0]}.lock")]

    def clear_orphans(self) -> None:
        for path in self.orphans():
            path.unlink(missing_ok=True)

    def bytes_to_fetch(self, files: Iterable[File]) -> int:
        return sum(file.size for file in set(files) if not file.has_size(self.blob(file)))

    def check_space(self, files: Iterable[File]) -> None:
        needed = self.bytes_to_fetch(files)
        needed += min(needed // 20, _LARGEST_MARGIN)
        free = shutil.disk_usage(_nearest_existing(self.folder)).free + sum(
            size_of(path) or 0 for path in self.orphans()
        )
        if free < needed:
            raise SparkedgeError(
                f"Not enough disk space for {self.repo}: it needs {amount(needed)} more in {self.root}, which has "
                f"{amount(free)} free. Free some space (prune.yml removes unused weights), or choose another cache_dir."
            )

    def unwritable_folder(self) -> Path | None:
        """A folder that we have to write in and may not."""
        folders = (self.folder / "blobs", self.folder / "snapshots", self.records, self.locks)
        return next((path for path in map(_nearest_existing, folders) if not os.access(path, os.W_OK)), None)

    def create(self) -> None:
        """A new cache belongs to the owner of the folder that it is made in, such as a user's home."""
        for path in reversed((self.root, *self.root.parents)):
            if not path.exists():
                path.mkdir(exist_ok=True)
                _chown_from_root(path, path.parent.stat())

    def give_to_owner(self) -> None:
        """Give what root wrote to the cache's owner, whose own downloads would fail on a `.locks` of root's."""
        owner = self.root.stat()
        for path in (self.root / "CACHEDIR.TAG", self.locks.parent, *_tree(self.locks), *_tree(self.folder)):
            _chown_from_root(path, owner)


@contextlib.contextmanager
def explained_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL:
            advice = "The disk is full: free some space and run again. Finished files are kept."
        elif isinstance(error, PermissionError):
            advice = "Run as its owner, or with become."
        else:
            advice = "Check that path and its disk."
        raise SparkedgeError(f"Cannot use {error.filename or 'the cache'}: {error.strerror}. {advice}") from error


def _chown_from_root(path: Path, owner: os.stat_result) -> None:
    # A partial file may be renamed meanwhile, and NFS may not let root give files away.
    with contextlib.suppress(FileNotFoundError, PermissionError):
        if os.geteuid() == 0 and owner.st_uid != 0 and path.lstat().st_uid == 0:
            os.lchown(path, owner.st_uid, owner.st_gid)


def _tree(top: Path) -> Iterator[Path]:
    yield top
    if top.is_dir() and not top.is_symlink():
        for path in top.iterdir():
            yield from _tree(path)


def _nearest_existing(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.exists())
