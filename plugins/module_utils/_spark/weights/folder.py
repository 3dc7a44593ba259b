"""A model folder with no listing from the Hub to hold it against, judged by what its own files say."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

from ..._shared.errors import SparkedgeError
from .files import CHECKSUM, File, some_names
from .selection import is_weights, select

_LFS_POINTER = b"version https://git-lfs"
_LARGEST_HEADER = 100_000_000  # the limit of the safetensors format
_SHARD = re.compile(r"(.*-)(\d{5})(-of-(\d{5})\.\w+)")


def inspect_folder(folder: Path, include: Iterable[str] = (), with_weights: bool = True) -> list[File]:
    """The files that vLLM loads, with the checksum where a link into a cache's `blobs` gives it away."""
    if not folder.is_dir():
        raise SparkedgeError(f"There is no model folder {folder} on this host.")
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    names = {name for name in names if not name.startswith(".")}
    chosen = select(str(folder), names, lambda name: (folder / name).read_bytes(), include, with_weights)
    missing = sorted({sibling for name in chosen for sibling in _shards_of_series(name, names)} - names)
    if missing:
        raise SparkedgeError(f"{folder} is incomplete: it lacks {some_names(missing)}.")
    for name in filter(is_weights, chosen):
        flaw = _flaw(folder / name)
        if flaw:
            raise SparkedgeError(f"{folder / name} {flaw}.")
    return [File(name, (folder / name).stat().st_size, _blob_name(folder / name)) for name in chosen]


def _shards_of_series(name: str, names: set[str]) -> list[str]:
    shard = _SHARD.fullmatch(name)
    if not shard:
        return []
    # Some series count from 0, and some of those end one short of their total.
    first = f"{shard[1]}00000{shard[3]}"
    return [f"{shard[1]}{n:05}{shard[3]}" for n in range(1, int(shard[4]) + (first not in names))]


def _flaw(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as stream:
        start = stream.read(len(_LFS_POINTER))
        if not start:
            return "is empty. Copy it again"
        if start == _LFS_POINTER:
            return "is a Git LFS pointer and not the weights. Run `git lfs pull` in its folder"
        length = int.from_bytes(start[:8], "little")
        if path.suffix != ".safetensors" or start[8:9] != b"{" or length > _LARGEST_HEADER:
            return ""
        stream.seek(8)
        try:
            tensors = json.loads(stream.read(length))
        except ValueError:
            return "has a damaged header. Copy it again"
    data = max((tensor["data_offsets"][1] for name, tensor in tensors.items() if name != "__metadata__"), default=0)
    expected = 8 + length + data
    return f"is cut short, at {size} of {expected} bytes. Copy it again" if size < expected else ""


def _blob_name(path: Path) -> str:
    target = path.readlink() if path.is_symlink() else path
    return target.name if target.parent.name == "blobs" and CHECKSUM.fullmatch(target.name) else ""
