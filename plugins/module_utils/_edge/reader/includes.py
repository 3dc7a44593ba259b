"""Every file of a configuration, read once however often it is included, and weighed before anything is expanded."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ..._shared.errors import SparkedgeError
from . import globs
from .disk import Disk, TooLargeError
from .syntax import MAX_WORDS, TABLES, Statement, parse

MAX_DEPTH = 200
_MIB = 2**20
_MAX_FILE_BYTES = 32 * _MIB
_MAX_TOTAL_BYTES = 128 * _MIB
# A GeoIP table can be far larger than any configuration, and defines nothing. A large one is not read.
_MAX_TABLE_BYTES = _MIB
_WORDS_PER_INCLUSION = 10


class Scope(Enum):
    DIRECTIVES = "directives"
    ROWS = "rows"
    ROWS_WITHOUT_INCLUDES = "rows without includes"

    def inside(self, statement: Statement) -> Scope:
        if self is not Scope.DIRECTIVES or statement.name not in TABLES:
            return self
        return Scope.ROWS if TABLES[statement.name] else Scope.ROWS_WITHOUT_INCLUDES

    def includes(self, statement: Statement) -> bool:
        return statement.name == "include" and self is not Scope.ROWS_WITHOUT_INCLUDES


class Match(NamedTuple):
    path: str
    real: str
    link: str | None  # A link that a wildcard matched, so removing it leaves the include valid.


@dataclass
class File:
    statements: list[Statement] = field(default_factory=list)
    words: int = 0  # With all that it includes.


class Includes:
    def __init__(self, config: str, disk: Disk) -> None:
        self.problems: list[str] = []
        self.main = Match(config, disk.resolve(config), None)
        self._disk = disk
        self._prefix = config[: config.rindex("/") + 1]
        self._files: dict[tuple[str, Scope], File] = {}
        self._matches: dict[str, list[Match]] = {}
        self._reading: dict[str, str] = {}
        self._bytes_read = 0
        self._load(self.main, Scope.DIRECTIVES, "", 0)

    def file(self, match: Match, scope: Scope) -> File:
        return self._files.get((match.real, scope)) or File()

    def matches(self, include: Statement) -> list[Match]:
        if len(include.args) != 1 or include.block is not None:
            return []
        # A relative path starts at the main file's folder, whichever file holds the include.
        argument = include.args[0].partition("\0")[0]
        path = argument if argument.startswith("/") else self._prefix + argument
        if path not in self._matches:
            found = globs.expand(path, self._disk.list_folder, self._disk.exists) if globs.is_pattern(path) else [path]
            self._matches[path] = [Match(one, self._disk.resolve(one), self._link(one, path)) for one in found]
        return self._matches[path]

    def _link(self, path: str, pattern: str) -> str | None:
        while globs.is_pattern(pattern):
            if self._disk.link_target(path) is not None:
                return path
            path, pattern = path.rpartition("/")[0], pattern.rpartition("/")[0]
        return None

    def _load(self, match: Match, scope: Scope, place: str, depth: int) -> int:
        if match.real in self._reading:
            cycle = list(self._reading.values())[list(self._reading).index(match.real) :]
            raise SparkedgeError(
                f"{place}include cycle: {' -> '.join([*cycle, match.path])}. nginx would crash. Remove one include."
            )
        if (match.real, scope) not in self._files:
            text = self._read(match, scope, place)
            if text is None:
                return 0
            parsed = parse(text, match.path)
            if parsed.error:
                self.problems.append(f"{match.path}:{parsed.error[0]}: {parsed.error[1]}")
            self._reading[match.real] = match.path
            words = parsed.words + self._load_included(parsed.statements, scope, match.path, depth)
            del self._reading[match.real]
            self._files[match.real, scope] = File(parsed.statements, words)
        return self._files[match.real, scope].words

    def _load_included(self, statements: list[Statement], scope: Scope, path: str, depth: int) -> int:
        check_depth(depth, path)
        words = 0
        for statement in statements:
            if scope.includes(statement):
                place = f"{path}:{statement.line}: "
                if len(statement.args) != 1 or statement.block is not None:
                    self.problems.append(f'{place}"include" takes one path and ends with ";"')
                for match in self.matches(statement):
                    words += _WORDS_PER_INCLUSION + self._load(match, scope, place, depth + 1)
            elif statement.block is not None:
                if scope is not Scope.DIRECTIVES:
                    self.problems.append(f'{path}:{statement.line}: unexpected "{{"')
                words += self._load_included(statement.block, scope.inside(statement), path, depth + 1)
            if words > MAX_WORDS:
                raise SparkedgeError(
                    f"The includes of {path} expand to more than {MAX_WORDS:,} words. "
                    "Look for files that include each other many times over."
                )
        return words

    def _read(self, match: Match, scope: Scope, place: str) -> str | None:
        try:
            text = self._disk.read(match.path, _MAX_FILE_BYTES if scope is Scope.DIRECTIVES else _MAX_TABLE_BYTES)
        except TooLargeError:
            if scope is not Scope.DIRECTIVES:
                return ""
            raise SparkedgeError(
                f"{place}{match.path} is larger than {_MAX_FILE_BYTES // _MIB} MiB. Is it included by mistake?"
            ) from None
        except OSError as error:
            target = self._disk.link_target(match.path)
            what = match.path if target is None else f"{match.path}, a link to {target}"
            self.problems.append(f"{place}cannot read {what}: {error.strerror}")
            return None
        self._bytes_read += len(text)
        if self._bytes_read > _MAX_TOTAL_BYTES:
            raise SparkedgeError(
                f"{place}the included files hold more than {_MAX_TOTAL_BYTES // _MIB} MiB. Narrow the include."
            )
        return text


def check_depth(depth: int, path: str) -> None:
    if depth > MAX_DEPTH:
        raise SparkedgeError(f"{path}: blocks and includes are nested more than {MAX_DEPTH} deep. Flatten them.")
