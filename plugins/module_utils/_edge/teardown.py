"""Take the site off the host. nginx, certbot, the logs and every other site stay."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from .._nginx.tree import load
from .certbot import Lineage
from .layout import Layout, Memory
from .neighbours import is_used_by_others, strays
from .nginx import Nginx
from .site import how_to_restore
from .transaction import Change, commit, locked, put, read


def teardown(layout: Layout, remove_certificates: bool, check_mode: bool) -> dict[str, Any]:
    if not layout.config.is_file():
        return {"changed": False}
    with locked(layout):
        tree, memory = load(layout.config), Memory.load(layout)
        lineage = Lineage(layout, memory.lineage)
        shared = lineage.exists() and is_used_by_others(layout, tree, lineage.paths[0])
        deletes = remove_certificates and lineage.exists() and not shared
        keeps = lineage.exists() and not deletes
        # With its site gone the certificate cannot be renewed, and certbot would fail at it twice a day.
        retired = {**lineage.support_files(None), **(lineage.renewal_file(None) if keeps else {})}
        files = {**({} if shared else retired), layout.key: None}
        files = {path: file for path, file in files.items() if read(path) != file}
        folders = [path for path in (layout.generations, layout.webroot if keeps else layout.state) if path.exists()]
        ours = strays(layout, tree)
        if not check_mode:
            nginx = Nginx(layout, tree)
            if ours and nginx.master():
                change = Change(ours[0], None, removals=tuple(ours[1:]))
                nginx.rehearse(load(layout.config, change.overlay()).files, change.overlay())
                commit(nginx, change, prove=lambda: None)
            for path in ours:
                put(path, None)
            if deletes:
                lineage.delete()
            lineage.write(files)
            for folder in folders:
                shutil.rmtree(folder)
    changed = bool(ours or deletes or files or folders)
    disabled = {link: target for link, target in memory.disabled.items() if not Path(link).is_symlink()}
    notes = [f"{link} stays disabled. {how_to_restore(link, target)}" for link, target in disabled.items()]
    if shared:
        notes.append(f"Another site uses the certificate {lineage.name}, so it is kept. Run: certbot renew --dry-run")
    elif keeps:
        notes.append(f"The certificate {lineage.name} is kept, and is no longer renewed.")
    return {"changed": changed, "warnings": notes if changed else []}
