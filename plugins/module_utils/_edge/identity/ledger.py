"""The digests of the files that the last run left, to name a damaged one, and copies of those that timers need."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..._shared.files import checksum_of, write_document
from ..site import page
from ..site.layout import OPTIONS_NAME, RECORD_NAME, Layout, sound_document
from ..site.timers import TIMERS
from ..tls import authority
from ..tls.certbot import Lineage


def beside_the_site(layout: Layout) -> list[Path]:
    lineage = Lineage(layout, "")
    return [
        *(layout.memory, layout.upkeep, layout.authority, layout.authority_with_key),
        *(layout.page / name for name in page.FILES),
        *(lineage.hook, lineage.credentials, lineage.authority, *lineage.drop_ins.values()),
        *(layout.units / f"{timer.name}.{kind}" for timer in TIMERS for kind in ("service", "timer")),
    ]


def note(layout: Layout, others: Iterable[Path]) -> None:
    """A run has just put the site, the keys and these `others` right."""
    folder, before = layout.live_folder(), sound_document(layout.ledger)
    if folder is None:
        return
    paths = [*layout.entries, *folder.glob("[!.]*"), layout.keyring, layout.key, *others]
    known = {name: one for name, one in before.get("files", {}).items() if layout.generations not in Path(name).parents}
    files = {name: one for name, one in {**known, **{str(path): checksum_of(path) for path in paths}}.items() if one}
    records = {name: sound_document(folder / name) for name in (RECORD_NAME, OPTIONS_NAME)}
    document = {"generation": folder.name, "files": files, "records": records, "authority": own_authority(layout)}
    if document != before:
        write_document(layout.ledger, document, mode=0o600)


def own_authority(layout: Layout) -> str:
    """From its file, or else the copy, if that is of the authority that the clients trust."""
    copy = sound_document(layout.ledger).get("authority", "")
    return authority.stored(layout) or (copy if copy and authority.is_due(layout, authority.identifier(copy)) else "")


def damaged_files(layout: Layout) -> list[Path]:
    if files := sound_document(layout.ledger).get("files"):
        return [Path(name) for name, digest in files.items() if checksum_of(Path(name)) != digest]
    # Earlier releases wrote neither a ledger nor a keyring.
    folder = layout.live_folder()
    records = [folder / name for name in (RECORD_NAME, OPTIONS_NAME)] if folder else []
    unread = [path for path in [*records, layout.memory] if path.exists() and not sound_document(path)]
    return [*unread, *([layout.ledger] if folder and layout.keyring.exists() else [])]
