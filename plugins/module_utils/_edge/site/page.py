"""The team's page at /, and the route by which it learns of its own key, as nginx's directives."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from .admission import require_key
from .settings import Settings
from .syntax import block, quoted

# Patterns, so that a user's own `location = /` wins. name: (pattern, media type)
FILES = {
    "index.html": (r"^/\z", "text/html"),
    "page.css": (r"^/sparkedge/page\.css\z", "text/css"),
    "page.js": (r"^/sparkedge/page\.js\z", "text/javascript"),
}
ME = "/sparkedge/me"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"}


def page_locations(settings: Settings, files: Path, cards: Path) -> Iterable[str]:
    for name, (pattern, kind) in FILES.items():
        yield block(f"location ~ {quoted(pattern)}", f"default_type {kind};", *_static(files, name, "no-cache"))
    # Its limits do not count this request, so a key that has spent its day can see why.
    yield block(f"location = {ME}", *require_key(settings), *_static(cards, "$sparkedge_card", "no-store"))


def _static(folder: Path, name: str, caching: str) -> list[str]:
    return [
        f"root {quoted(folder)};",
        f"try_files /{name} =404;",
        # The host may have changed these for its other sites.
        "open_file_cache off;\nexpires off;\nssi off;\ncharset off;",
        *(f"add_header {header} {quoted(value)};" for header, value in {**HEADERS, "Cache-Control": caching}.items()),
    ]
