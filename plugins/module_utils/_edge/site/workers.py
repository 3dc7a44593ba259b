"""Raising the limits that nginx shares between all sites. Neither can be set in a site's file."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt
from ..reader.tree import Tree
from .transaction import File, read

OWN_CONNECTIONS = 8192
USUAL_OPEN_FILES = 1024


def default_connections(config: Path, has_other_sites: bool) -> int:
    """An nginx that is as its package left it, and serves no other site, is ours to size. Any other is left alone."""
    if has_other_sites or not isinstance(file := read(config), File):
        return 0
    digest = hashlib.md5(file.text.encode(errors="surrogateescape"), usedforsecurity=False).hexdigest()
    shipped = attempt("dpkg-query", "--show", "--showformat=${Conffiles}\n", "nginx-common", "nginx").stdout
    return OWN_CONNECTIONS if f"{config} {digest}" in shipped else 0


def raised_limits(tree: Tree, config: Path, connections: int) -> dict[Path, File]:
    """The files to rewrite so that a worker holds at least this many connections. No limit is ever lowered."""
    edits: dict[Path, File] = {}

    def edit(path: Path, pattern: str, replacement: str) -> None:
        file = edits.get(path) or read(path)
        # Only outside comments: the first group is the line so far.
        found = re.search(rf"^([^#\n]*?){pattern}", file.text, re.M) if isinstance(file, File) else None
        if not isinstance(file, File) or not found:
            raise SparkedgeError(f"Cannot raise nginx's limits in {path}. Set `{replacement}` there by hand.")
        edits[path] = File(file.text[: found.end(1)] + replacement + file.text[found.end() :], file.mode)

    events = next(iter(tree.find("events")), None)
    home = Path(events.source.real) if events else config
    # Beside its connections a worker has logs and request bodies open.
    for path, wanted, insertion in (
        (("events", "worker_connections"), connections, "events {{\n\t{}"),
        (("worker_rlimit_nofile",), max(2 * connections, USUAL_OPEN_FILES), "{}\n\nevents {{"),
    ):
        line = f"{path[-1]} {wanted};"
        current = next(iter(tree.find(*path)), None)
        if current is None:
            edit(home, r"\bevents\s*\{", insertion.format(line))
        elif "".join(current.args).isdigit() and int(current.args[0]) < wanted:
            edit(Path(current.source.real), rf"\b{path[-1]}\s+[^;]+;", line)
    return edits
