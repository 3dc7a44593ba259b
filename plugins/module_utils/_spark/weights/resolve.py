"""From a revision to a commit and its manifest, asking the Hub only for what the cache cannot say."""

from __future__ import annotations

from collections.abc import Sequence

from ..._shared.errors import SparkedgeError
from .cache import RepoCache
from .folder import inspect_folder
from .hub import Hub, HubError
from .manifest import Manifest
from .selection import is_weights, select
from .source import COMMIT


def resolve_commit(hub: Hub, cache: RepoCache, update: bool) -> str:
    revision = hub.source.revision
    if COMMIT.fullmatch(revision):
        return revision
    if not update:
        pinned, downloaded = cache.pins().get(revision), cache.ref(revision)
        if pinned:
            return pinned
        # Weights that were downloaded by hand are not fetched again because their branch has moved.
        if downloaded and has_weights(cache, downloaded):
            return downloaded
    return hub.commit()


def resolve_manifest(
    hub: Hub,
    cache: RepoCache,
    commit: str,
    include: Sequence[str] = (),
    thorough: bool = False,
    with_weights: bool = True,
) -> tuple[Manifest, list[str]]:
    """The manifest, not yet stored if it is new, and warnings.

    One that was made with the Hub away is replaced when the snapshot needs a repair or a `thorough` check.
    """
    known = Manifest.read(cache, commit)
    if known and known.covers(include, with_weights) and (known.from_hub or (known.is_whole() and not thorough)):
        return known, []
    patterns = sorted({*include, *(known.include if known else ())})
    with_weights = with_weights or bool(known and known.with_weights)
    warnings = []
    try:
        manifest = _from_hub(hub, cache, commit, patterns, with_weights)
    except HubError as error:
        if known and known.is_whole() and known.covers(patterns, with_weights):
            return known, [str(error)]
        if known or not has_weights(cache, commit):
            raise
        try:
            found = inspect_folder(cache.snapshot(commit), patterns, with_weights)
            manifest = Manifest(cache, commit, found, False, patterns, with_weights=with_weights)
        except SparkedgeError as flaw:
            raise HubError(f"{flaw} It cannot be repaired: {error}") from None
        warnings.append(f"The cached {cache.repo} is checked against itself and not the Hub's list of files: {error}")
    if known:
        manifest.verified = known.verified & {file.name for file in set(known.files) & set(manifest.files)}
        manifest.fetched = known.fetched
    # Mending someone's download does not make it ours to prune.
    if manifest.fetched or not has_weights(cache, commit):
        manifest.fetched |= {file.name for file in manifest.files if not (manifest.snapshot / file.name).exists()}
    return manifest, warnings


def has_weights(cache: RepoCache, commit: str) -> bool:
    return any(is_weights(path.name) for path in cache.snapshot(commit).rglob("*"))


def _from_hub(hub: Hub, cache: RepoCache, commit: str, include: list[str], with_weights: bool) -> Manifest:
    listed = {file.name: file for file in hub.files(commit)}
    snapshot = cache.snapshot(commit)
    names = select(cache.repo, listed, lambda name: hub.read(commit, listed[name], snapshot), include, with_weights)
    return Manifest(cache, commit, [listed[name] for name in names], True, include, with_weights=with_weights)
