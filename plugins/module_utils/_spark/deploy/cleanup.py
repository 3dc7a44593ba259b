"""Give disk space back, or the whole host. Only what the collection fetched or made is removed."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..._shared.copies import COPIES
from ..._shared.model.wire import Wire
from ..._shared.process import attempt
from ..._shared.systemd import UNIT_FOLDER
from ..agent.disk import make_room
from ..agent.engine import known_engines
from ..agent.firewall import remove_firewall
from ..agent.lifecycle import SUPERVISOR_UNIT, stop
from ..agent.locks import locked
from ..agent.progress import SWITCH_UNIT
from ..agent.release import COMPILED, RELEASES, Release, engine_of, find_release, load_release
from ..agent.state import load_history, load_staged, load_state
from ..image.prune import prune_images
from ..weights.prune import prune_snapshots
from ..weights.source import parse_cache_dir
from .compose import EXTRA_FILES
from .host_files import Unit, ensure_files


def give_space_back(cache_dir: str, check_mode: bool) -> Wire:
    removed = prune(parse_cache_dir(cache_dir), check_mode)
    return {"changed": bool(removed), "removed": removed}


def give_host_back(cache_dir: str, remove_weights: bool, units: list[str], check_mode: bool) -> Wire:
    removed = tear_down(parse_cache_dir(cache_dir), remove_weights, check_mode)
    files = [Path(UNIT_FOLDER, name) for name in units]
    uninstalled = ensure_files([], files, [Unit(SUPERVISOR_UNIT, enabled=False, running=False)], check_mode)
    return {"changed": bool(removed) or uninstalled["changed"], "removed": removed}


def prune(cache_dir: Path, check_mode: bool) -> list[str]:
    """Keep what runs, what is staged, and the last good deployment."""
    with locked(), locked("mending"):
        state = load_state()
        ids = {*state.current, *state.last_good, *load_staged().releases, *(one.release for one in known_engines())}
        way_back = (part for record in load_history().deployments[1:2] for part in record.parts.values())
        ids |= {known for part in way_back for known in part if find_release(known)}
        kept = list(map(load_release, ids))
        history = {name: [known for known in known_ids if known in ids] for name, known_ids in state.history.items()}
        if history != state.history and not check_mode:
            state.history = history
            make_room()
            state.save()
        # A rejected release keeps its small folder, which is how its entry is recognised.
        staying = {*ids, *map(engine_of, ids), *state.rejected, COPIES}
        _remove([path for path in (RELEASES / COPIES).glob("*") if path.name not in staying], check_mode)
        folders = [path for path in RELEASES.glob("*") if path.name not in staying]
        return [*_remove(folders, check_mode), *_prune_files(kept, cache_dir, check_mode)]


def tear_down(cache_dir: Path, remove_weights: bool, check_mode: bool) -> list[str]:
    engines = known_engines()
    if not check_mode:
        attempt("systemctl", "stop", SUPERVISOR_UNIT, SWITCH_UNIT, "sparkedge-job-*", timeout=300)
        for engine in engines:
            stop(engine)
        attempt("systemctl", "stop", "system-sparkedge*.slice")
        attempt("systemctl", "reset-failed", "sparkedge-*")
        remove_firewall()
    return [
        *(engine.container for engine in engines),
        *prune_images(set(), check_mode),
        *(prune_snapshots(cache_dir, set(), check_mode) if remove_weights else ()),
    ]


def _prune_files(kept: Sequence[Release], cache_dir: Path, check_mode: bool) -> list[str]:
    extras = {EXTRA_FILES / file.sha256 for release in kept for file in release.entry.extra_files}
    unused = {*COMPILED.glob("*"), *EXTRA_FILES.glob("*")} - {*(release.compile_cache for release in kept), *extras}
    snapshots = {(one.repo, one.commit) for release in kept for one in release.weights.downloads(release.entry)}
    return [
        *prune_snapshots(cache_dir, snapshots, check_mode),
        *prune_images({release.image.id for release in kept}, check_mode),
        *_remove(sorted(unused), check_mode),
    ]


def _remove(paths: Iterable[Path], check_mode: bool) -> list[str]:
    present = [path for path in paths if path.exists()]
    for path in () if check_mode else present:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    return list(map(str, present))
