"""Upstream blocks: where each name is defined, and what about them would stop nginx."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..._shared.errors import SparkedgeError
from .tree import Directive, Tree, collector_paused, load, lower, printable

_CONTEXTS = ("http", "stream")  # Each has names of its own.
_PASSES = frozenset(f"{protocol}_pass" for protocol in ("proxy", "fastcgi", "grpc", "memcached", "scgi", "uwsgi"))
_HOST_WITH_PORT = re.compile(r"(?:\w+://)?([^/:$]+):\d+(?:/[^$]*)?")
_MOST_EXPLAINED = 20
# Upstream blocks by context and lower-case name, in the order in which nginx reads them.
Definitions = dict[tuple[str, str], list[Directive]]


class Duplicate(NamedTuple):
    name: str
    context: str
    definitions: list[Directive]

    def explain(self) -> str:
        """Every definition, since nginx names only the second, which is often the one to keep."""
        lines = [f'The {self.context} upstream "{self.name}" is defined {len(self.definitions)} times. Keep one:']
        lines += [f"  {directive.where}: {_how_to_drop(directive)}" for directive in self.definitions]
        return printable("\n".join(lines))


def definitions(tree: Tree) -> Definitions:
    found: Definitions = {}
    for context in _CONTEXTS:
        for directive in tree.find(context, "upstream"):
            if _is_well_formed(directive):
                found.setdefault((context, lower(directive.args[0])), []).append(directive)
    return found


def duplicates(defined: Definitions) -> list[Duplicate]:
    repeated = [Duplicate(name, context, found) for (context, name), found in defined.items() if found[1:]]
    return sorted(repeated, key=lambda duplicate: (duplicate.name, duplicate.context))


def problems(tree: Tree, defined: Definitions) -> list[str]:
    """Faults in upstreams other than duplicates."""
    found = [
        f"{directive.where}: {fault}" for top in tree.directives for directive, fault in _faults_under(top, defined)
    ]
    return [printable(problem) for problem in dict.fromkeys(found)]


@collector_paused()
def check(config: Path, overlay: Mapping[str, str | None], enforce: bool) -> dict[str, Any]:
    """The result of the module nginx_upstream_check."""
    try:
        tree = load(config, overlay)
    except SparkedgeError as error:
        raise SparkedgeError(printable(str(error))) from error
    defined = definitions(tree)
    repeated, found = duplicates(defined), tree.problems + problems(tree, defined)
    result = {"duplicates": [_describe(one) for one in repeated], "problems": found}
    if enforce and repeated:
        lines = [duplicate.explain() for duplicate in repeated[:_MOST_EXPLAINED]]
        if repeated[_MOST_EXPLAINED:]:
            lines.append(f"{len(repeated) - _MOST_EXPLAINED} more names are listed under duplicates.")
        raise SparkedgeError("\n".join(lines), **result)
    if enforce and tree.problems and not tree.directives:
        raise SparkedgeError(f"Nothing was checked: {tree.problems[0]}. Set config to nginx's main file.", **result)
    return {**result, "warnings": found[:_MOST_EXPLAINED] if enforce else []}


def _is_well_formed(upstream: Directive) -> bool:
    return len(upstream.args) == 1 and upstream.children is not None


def _faults_under(top: Directive, defined: Definitions) -> Iterator[tuple[Directive, str]]:
    well_placed = set(top.find("upstream")) if top.name in _CONTEXTS else set()
    for directive in (top, *top.descendants()):
        if directive.name == "upstream":
            if directive not in well_placed:
                yield directive, '"upstream" is allowed only directly inside "http" or "stream"'
            elif not _is_well_formed(directive):
                yield directive, '"upstream" takes one name and a block'
            elif not directive.children:
                yield directive, f'upstream "{directive.args[0]}" has no servers'
        elif directive.name in _PASSES and directive.args:
            target = _HOST_WITH_PORT.fullmatch(directive.args[0])
            if target and (top.name, lower(target[1])) in defined:
                yield directive, f'"{target[1]}" is an upstream, so it may not have a port'


def _how_to_drop(upstream: Directive) -> str:
    source = upstream.source
    if source.link:
        return f"to disable {source.real} and keep the file, run: unlink {shlex.quote(source.link)}"
    origin = f" (the file is included from {source.included_from})" if source.included_from else ""
    return f"rename or delete this block{origin}"


def _describe(duplicate: Duplicate) -> dict[str, Any]:
    return {
        "name": printable(duplicate.name),
        "context": duplicate.context,
        "definitions": [
            {
                "file": printable(directive.source.path),
                "line": directive.line,
                "real_file": printable(directive.source.real),
                "link": directive.source.link and printable(directive.source.link),
                "included_from": directive.source.included_from and printable(directive.source.included_from),
            }
            for directive in duplicate.definitions
        ],
    }
