"""The file system as it will be once some files are written and others removed."""

# pathlib would drop a "." or a final "/", which change what a path means to nginx.
# ruff: noqa: PTH115, PTH116, PTH118, PTH123, PTH208

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from os.path import join, split
from pathlib import Path

from ..._shared.errors import SparkedgeError

_MAX_LINKS = 40  # The kernel's own limit.


class TooLargeError(Exception):
    pass


class Disk:
    """Paths are absolute strings, spelled as nginx would spell them."""

    def __init__(self, overlay: Mapping[str, str | None]) -> None:
        self._real_folders: dict[str, str] = {}
        self._real_paths: dict[str, str] = {}
        self._overlay = {self._entry(str(Path(path).absolute())): text for path, text in overlay.items()}
        self._new_names: dict[str, set[str]] = {}
        for path, text in self._overlay.items():
            folder, name = split(path)
            while name and text is not None:
                self._new_names.setdefault(folder, set()).add(name)
                folder, name = split(folder)

    def list_folder(self, folder: str) -> list[str]:
        real = self.resolve(folder)
        names = set(self._new_names.get(real, ()))
        with suppress(OSError):  # glob(3) passes over what it cannot list.
            names.update(os.listdir(folder), (".", ".."))
        return [name for name in names if self._overlay.get(join(real, name), "") is not None]

    def exists(self, path: str) -> bool:
        """True for a dangling link too, since glob(3) matches one."""
        entry = self._entry(path)
        if entry in self._overlay:
            return self._overlay[entry] is not None
        return entry in self._new_names or os.path.lexists(path)

    def link_target(self, path: str) -> str | None:
        return self._target(self._entry(path))

    def resolve(self, path: str) -> str:
        """The path with every link followed, as far as it leads."""
        if path not in self._real_paths:
            self._real_paths[path] = self._follow(path)
        return self._real_paths[path]

    def read(self, path: str, limit: int) -> str:
        """Raises OSError where nginx would fail to read it. Bytes that are not valid text survive as surrogates."""
        real = self.resolve(path)
        if real in self._overlay:
            text = self._overlay[real]
            if text is None:
                raise OSError(errno.ENOENT, "It is about to be removed")
            return text
        status = os.stat(path)
        if stat.S_ISFIFO(status.st_mode):
            raise SparkedgeError(f"{path} is a named pipe, on which nginx would wait for ever. Move it away.")
        if stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode):
            return ""  # nginx reads as many bytes as stat() reports, so a link to /dev/null masks a file.
        if status.st_size > limit:
            raise TooLargeError
        with open(path, "rb") as stream:
            return os.fsdecode(stream.read(status.st_size))

    def _follow(self, path: str) -> str:
        for _ in range(_MAX_LINKS):
            path = self._entry(path)
            target = self._target(path)
            if target is None:
                break
            path = join(split(path)[0], target)
        return path

    def _target(self, entry: str) -> str | None:
        try:
            return None if entry in self._overlay else os.readlink(entry)
        except OSError:
            return None

    def _entry(self, path: str) -> str:
        """One spelling for each directory entry: links are followed in the folder, but not in the last name."""
        folder, name = split(path)
        if name in ("", ".", ".."):
            folder, name = path, ""
        if folder not in self._real_folders:
            self._real_folders[folder] = os.path.realpath(folder)
        return join(self._real_folders[folder], name) if name else self._real_folders[folder]
