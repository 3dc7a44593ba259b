"""The files of one quantisation among the many of a GGUF repository."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection

from ..._shared.errors import SparkedgeError

_SHARD = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")
_QUANT = re.compile(r"(?:UD-)?(?:[IT]?Q\d|B?F\d\d|(?:MX|NV)FP4)\w*(?=\.gguf$)", re.IGNORECASE)
# They lie beside the model, often with its quantisation in their names.
_PART = re.compile(r"(^|[-_./])(mmproj|imatrix)|(^|/)(mtp|draft|dflash|eagle3?)[-_/]", re.IGNORECASE)
_PROJECTOR_TYPES = ("f16", "bf16", "q8_0", "f32")


def choose_gguf(model: str, quant: str, names: Collection[str]) -> list[str]:
    """The model's file or shards in order, and then its projector if it has one. `quant` may also name a file."""
    files = sorted(name for name in names if name.endswith(".gguf"))
    models: dict[str, list[str]] = {}
    for name in files:
        models.setdefault(_SHARD.sub("", name), []).append(name)
    wanted = _SHARD.sub("", quant).lower()
    whole = [name for name in models if not _PART.search(name)]
    found = (
        [name for name in models if wanted in (name.lower(), posixpath.basename(name).lower())]
        or [name for name in whole if _quant_of(name).lower() == wanted]
        or [name for name in whole if re.search(rf"(^|[-_./]){re.escape(wanted)}\.gguf$", name.lower())]
    )
    if not files:
        raise SparkedgeError(f"{model} has no GGUF file. Choose a repository that has, whose name often ends in -GGUF.")
    if len(found) != 1:
        choices = found or dict.fromkeys(map(_quant_of, whole))
        raise SparkedgeError(
            f"{model} has {'several files' if found else 'no file'} for {quant}. "
            f"Name one of these after a colon: {', '.join(choices)}."
        )
    shards = models[found[0]]
    if (series := _SHARD.search(shards[0])) and len(shards) != int(series[1]):
        raise SparkedgeError(f"{model} is incomplete: it has {len(shards)} of the {int(series[1])} shards of {quant}.")
    return [*shards, *_projector(files, shards[0])]


def is_projector(name: str) -> bool:
    return "mmproj" in posixpath.basename(name).lower()


def _quant_of(name: str) -> str:
    return found[0] if (found := _QUANT.search(name)) else name


def _projector(files: Collection[str], model_file: str) -> list[str]:
    def rank(name: str) -> tuple[bool, int]:
        kind = _quant_of(name).lower()
        return bool(posixpath.dirname(name)) != bool(folder), (*_PROJECTOR_TYPES, kind).index(kind)

    folder = posixpath.dirname(model_file)
    near = [name for name in files if is_projector(name) and posixpath.dirname(name) in ("", folder)]
    return sorted(near, key=rank)[:1]
