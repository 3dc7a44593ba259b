"""One file of a model, and the proof that a copy of it is right."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..._shared.errors import SparkedgeError

CHECKSUM = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BLOCK = 4 * 1024**2


@dataclass(frozen=True)
class File:
    """`checksum` is SHA-256 for a file in LFS, Git's blob id for the others, and empty where it is not known."""

    name: str
    size: int
    checksum: str = ""

    def __post_init__(self) -> None:
        # Both become paths in the cache, and both come from the network.
        if {"", ".", ".."} & set(self.name.split("/")) or not self.name.isprintable():
            raise SparkedgeError(f"The list of files has the name {self.name!r}, which is no path inside a model.")
        if self.checksum and not CHECKSUM.fullmatch(self.checksum):
            raise SparkedgeError(f"The list of files has no valid checksum for {self.name}.")

    def has_size(self, path: Path) -> bool:
        return size_of(path) == self.size

    def has_content(self, path: Path, advance: Callable[[int], object] = bool) -> bool:
        if not self.has_size(path) or not self.checksum:
            return self.has_size(path)
        digest = hashlib.sha256() if len(self.checksum) == 64 else hashlib.sha1(b"blob %d\0" % self.size)
        with path.open("rb", buffering=0) as stream:
            while block := stream.read(_BLOCK):
                digest.update(block)
                advance(len(block))
        return digest.hexdigest() == self.checksum


def size_of(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return None


def some_names(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
