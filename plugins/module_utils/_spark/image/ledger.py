"""The images that we pulled or built. No other image is ever removed."""

from __future__ import annotations

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from ..._shared.copies import read_kept, write_kept
from ..._shared.files import as_document, read_document
from ..._shared.paths import STATE

LEDGER = STATE / "images.json"


def pulled_images() -> dict[str, str]:
    """The name under which each image ID was pulled or built."""
    return dict((read_kept(LEDGER, read_document) or {}).get("pulled", {}))


@contextmanager
def editing_ledger() -> Iterator[dict[str, str]]:
    LEDGER.parent.mkdir(parents=True, exist_ok=True)
    with LEDGER.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        pulled = pulled_images()
        yield pulled
        write_kept(LEDGER, as_document({"pulled": pulled}))
