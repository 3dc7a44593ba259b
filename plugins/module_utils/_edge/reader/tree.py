"""A whole nginx configuration, with each include replaced by what it includes."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .disk import Disk
from .includes import Includes, Match, Scope, check_depth
from .syntax import TABLES, Statement

_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}


class Source(NamedTuple):
    """One inclusion of one file."""

    path: str  # As nginx names it.
    real: str  # With links followed.
    link: str | None  # The link whose removal disables it, which may lead to a file that includes this one.
    included_from: str | None


@dataclass(eq=False)
class Directive:
    __slots__ = ("args", "children", "line", "name", "source")

    name: str
    args: tuple[str, ...]
    line: int
    children: list[Directive] | None
    source: Source

    @property
    def where(self) -> str:
        return f"{self.source.path}:{self.line}"

    def find(self, *names: str) -> list[Directive]:
        return _find(self.children or [], names)

    def descendants(self) -> Iterator[Directive]:
        """The directives at any depth below this one. Rows of a map or the like are not directives."""
        if self.name not in TABLES:
            for child in self.children or ():
                yield child
                if child.children:
                    yield from child.descendants()


@dataclass
class Tree:
    directives: list[Directive] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Each of these would stop nginx.
    files: list[str] = field(default_factory=list)

    def find(self, *names: str) -> list[Directive]:
        """find("http", "server") gives the servers of the http block."""
        return _find(self.directives, names)


@contextmanager
def collector_paused() -> Iterator[None]:
    """A growing tree holds no garbage, yet the collector would spend a third of the time searching it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@collector_paused()
def load(config: Path, overlay: Mapping[str, str | None] | None = None) -> Tree:
    """Read `config` as if each path in `overlay` held that text, or had been removed where the text is None."""
    includes = Includes(str(config.absolute()), Disk(overlay or {}))
    files: dict[str, None] = {}

    def splice(match: Match, source: Source, scope: Scope, depth: int) -> list[Directive]:
        files[match.path] = None
        return expand(includes.file(match, scope).statements, source, scope, depth)

    def expand(statements: list[Statement], source: Source, scope: Scope, depth: int) -> list[Directive]:
        check_depth(depth, source.path)
        directives = []
        for statement in statements:
            name, args, line, block = statement
            if scope.includes(statement):
                for match in includes.matches(statement):
                    included = Source(match.path, match.real, match.link or source.link, f"{source.path}:{line}")
                    directives += splice(match, included, scope, depth + 1)
            else:
                children = None if block is None else expand(block, source, scope.inside(statement), depth + 1)
                directives.append(Directive(name, args, line, children, source))
        return directives

    directives = splice(includes.main, Source(*includes.main, None), Scope.DIRECTIVES, 0)
    return Tree(directives, [printable(problem) for problem in dict.fromkeys(includes.problems)], list(files))


def lower(name: str) -> str:
    """nginx ignores the case of ASCII letters only."""
    return name.translate(_ASCII_LOWER)


def printable(text: str) -> str:
    """Bytes that were not valid text become \\xNN, since Ansible cannot carry them."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _find(directives: list[Directive], names: Iterable[str]) -> list[Directive]:
    found: list[Directive] = []
    for name in names:
        found = [directive for directive in directives if directive.name == name]
        directives = [child for directive in found for child in directive.children or ()]
    return found
