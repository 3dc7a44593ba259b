"""Take the site off the host. nginx, certbot, the logs and every other site stay."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._shared.errors import SparkedgeError
from .converge import how_to_restore
from .identity.identity import keyring_file
from .identity.inheritance import own_keyring
from .reader.tree import load
from .site.layout import Layout, Memory, Record
from .site.neighbours import is_used_by_others, strays
from .site.nginx import Nginx
from .site.timers import TIMERS
from .site.transaction import Change, commit, locked, put, read
from .tls.certbot import Lineage
from .upkeep import metric_files


def teardown(layout: Layout, remove_certificates: bool, check_mode: bool, remove_keys: bool = False) -> dict[str, Any]:
    if not (layout.config.is_file() or layout.keyring.exists()):
        return {"changed": False}
    with locked(layout):
        # An earlier release has them in the generation alone.
        keyring = None if remove_keys else own_keyring(layout, is_dispensable=True)
        if keyring and not check_mode:
            put(layout.keyring, keyring_file(keyring))
        keeps_keys = bool(keyring) or (layout.keyring.exists() and not remove_keys)
        tree, memory = load(layout.config), Memory.load(layout)
        lineage = Lineage(layout, memory.lineage)
        shared = lineage.exists() and is_used_by_others(layout, tree, lineage.paths[0])
        deletes = remove_certificates and lineage.exists() and not shared
        keeps = lineage.exists() and not deletes
        # With its site gone the certificate cannot be renewed, and certbot would fail at it twice a day.
        retired = {**lineage.support_files(None), **(lineage.renewal_file(None) if keeps else {})}
        own = [layout.key, layout.upkeep, layout.ledger, *([layout.keyring] if remove_keys else [])]
        with suppress(SparkedgeError):  # A damaged record must not stand in the way.
            own += metric_files(live.options) if (live := Record.live(layout)) else ()
        own += [layout.authority, layout.authority_with_key] if remove_certificates else []
        files = {**({} if shared else retired), **dict.fromkeys(own)}
        files = {path: file for path, file in files.items() if read(path) != file}
        keeps_authority = layout.authority.exists() and not remove_certificates
        keeps_state = keeps or keeps_keys or keeps_authority or layout.usage.exists()
        remade = [layout.webroot, layout.spent_keys, layout.page, layout.cards]
        folders = [layout.generations, *(remade if keeps_state else [layout.state])]
        folders = [path for path in folders if path.exists()]
        timers = [timer for timer in TIMERS if timer.differs(layout, [])]
        ours = strays(layout, tree)
        if not check_mode:
            nginx = Nginx(layout, tree)
            if ours and nginx.master():
                change = Change(ours[0], None, removals=tuple(ours[1:]))
                nginx.rehearse(load(layout.config, change.overlay()).files, change.overlay())
                commit(nginx, change, prove=lambda: None)
            for timer in timers:
                timer.set(layout, [])
            for path in ours:
                put(path, None)
            if deletes:
                lineage.delete()
            lineage.write(files)
            for folder in folders:
                shutil.rmtree(folder)
    changed = bool(ours or deletes or files or folders or timers)
    disabled = {link: target for link, target in memory.disabled.items() if not Path(link).is_symlink()}
    notes = [f"{link} stays disabled. {how_to_restore(link, target)}" for link, target in disabled.items()]
    if shared:
        notes.append(f"Another site uses the certificate {lineage.name}, so it is kept. Run: certbot renew --dry-run")
    elif keeps:
        notes.append(f"The certificate {lineage.name} is kept, and is no longer renewed.")
    if keeps_keys:
        notes.append(f"The clients' keys in {layout.keyring} are kept. edge_nginx_remove_keys: true deletes them.")
    if keeps_authority:
        notes.append(f"The authority {layout.authority} is kept, so its clients would trust this edge again.")
    if layout.usage.exists():
        notes.append(f"The token counts in {layout.usage} are kept.")
    return {"changed": changed, "warnings": notes if changed else []}
