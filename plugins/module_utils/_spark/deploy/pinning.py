"""A model's other parts on this host: their pins, and whether all that its flags refer to is here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.model.entry import Entry
from ..._shared.model.parts import Pin, Source, in_container, mounted_path
from ..._shared.model.planned import Weights
from ..._shared.model.references import EXTRA_MOUNT, FOLDER_MOUNT, HUB_MOUNT, references
from ..weights.info import model_info


def pin_parts(sources: Iterable[Source], known: Mapping[str, Pin | Weights], cache_dir: Path) -> dict[str, Pin]:
    """Each one that is `known` or a folder. The others have yet to be looked up."""
    pins = {}
    for source in sources:
        if source.path:
            pins[source.key] = Pin.of(source, model_info(**asdict(source)))
        elif source.key in known:
            pins[source.key] = Pin.of(source, asdict(known[source.key]), str(cache_dir))
    return pins


def check_references(entry: Entry, weights: Weights, cache_dir: Path) -> None:
    """Those into a mount. The others are the image's to have, and the check of its flags looks for them."""
    fetched = {in_container(one.repo, one.commit) for one in weights.downloads(entry)}
    own_folder = in_container(entry.repo, weights.commit)
    promised = {
        *fetched,
        *(f"{in_container(pin.repo, pin.commit)}/{name}" for pin in weights.parts.values() for name in pin.gguf),
        *(f"{own_folder}/{name}" for name in weights.files),
        *(f"{EXTRA_MOUNT}/{file.name}" for file in entry.extra_files),
    }
    mounts = {HUB_MOUNT: cache_dir if fetched else None, FOLDER_MOUNT: entry.path, EXTRA_MOUNT: None}
    for reference in references(weights.locate(entry.vllm_args, entry)):
        target, on_host = Path(reference.target), mounted_path(entry, reference.target)
        mount = next(filter(target.is_relative_to, mounts), None)
        if str(target) in promised or not (on_host or mount):
            continue
        if not on_host and mount and (folder := mounts[mount]):
            on_host = str(folder / target.relative_to(mount))
        if not (on_host and Path(on_host).exists()):
            cause = f"this host has no {on_host}" if on_host else "the entry puts nothing there"
            raise SparkedgeError(
                f"{entry.name}: {reference.label} names {target}, but {cause}. Correct the path, name a repository, "
                "or supply the file with `extra_files`."
            )
