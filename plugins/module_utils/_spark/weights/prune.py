"""Remove snapshots that we fetched and nobody needs. The rest of the cache is its owner's."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Collection
from pathlib import Path

from .cache import RECORDS, RepoCache, explained_os_errors
from .manifest import Manifest
from .snapshot import download_job
from .source import COMMIT


@explained_os_errors()
def prune_snapshots(cache_dir: Path, keep: Collection[tuple[str, str]], check_mode: bool) -> list[str]:
    """Remove every snapshot of ours but the (repo, commit) pairs in `keep`, and name them as repo@commit."""
    removed = []
    for record in sorted(cache_dir.glob(f"models--*/{RECORDS}/*.json")):
        cache = RepoCache(cache_dir, record.parents[1].name.removeprefix("models--").replace("--", "/"))
        commit = record.stem
        if not COMMIT.fullmatch(commit) or (cache.repo, commit) in keep or download_job(cache, commit).is_running():
            continue
        manifest = Manifest.read(cache, commit)
        if manifest and manifest.fetched:
            removed.append(f"{cache.repo}@{commit}")
            if not check_mode:
                _remove(manifest)
    return removed


def _remove(manifest: Manifest) -> None:
    cache = manifest.cache
    ours = [file for file in manifest.files if file.name in manifest.fetched]
    for file in ours:
        (manifest.snapshot / file.name).unlink(missing_ok=True)
    in_use = {link.readlink().name for link in cache.folder.glob("snapshots/**/*") if link.is_symlink()}
    for file in ours:
        if file.checksum not in in_use:
            cache.blob(file).unlink(missing_ok=True)
    cache.clear_orphans()
    _remove_empty_folders(manifest.snapshot)
    if not manifest.snapshot.exists():
        for ref in list(cache.folder.glob("refs/**/*")):
            if cache.ref(ref.relative_to(cache.folder / "refs").as_posix()) == manifest.commit:
                ref.unlink()
    cache.write_pins({revision: commit for revision, commit in cache.pins().items() if commit != manifest.commit})
    manifest.record.unlink()  # last, so that a prune that is cut off is finished by the next
    others = [path for path in cache.records.iterdir() if COMMIT.fullmatch(path.stem)]
    if others or any(cache.folder.glob("snapshots/*")) or any(cache.folder.glob("blobs/*")):
        cache.give_to_owner()
    else:
        shutil.rmtree(cache.folder)
        shutil.rmtree(cache.locks, ignore_errors=True)


def _remove_empty_folders(top: Path) -> None:
    for path in sorted([top, *top.rglob("*")], reverse=True):
        with contextlib.suppress(OSError):
            path.rmdir()
