"""Which of a repository's files vLLM loads. Many hold the same weights two or three times, for other runtimes."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.model.references import gguf_pattern
from .files import some_names
from .gguf import choose_gguf

Reader = Callable[[str], bytes]

# In order of preference: an index, and the files that are loaded where there is none.
_FORMATS = (
    ("model.safetensors.index.json", "model.safetensors"),
    ("", "model-*.safetensors"),
    ("consolidated.safetensors.index.json", "consolidated*.safetensors"),
    ("", "*.safetensors"),
    ("pytorch_model.bin.index.json", "pytorch_model.bin"),
    ("", "pytorch_model-*.bin"),
    ("", "consolidated*.pt"),
    ("", "model*.pt"),
    ("", "adapter_model.bin"),
)
_WEIGHTS = ("*.safetensors", "*.bin", "*.pt", "*.pth", "*.gguf")
_SUPPORT = ("*.json", "*.jinja", "*.txt", "*.model", "*.model.v*", "*.tiktoken", "*.spm", "*.codes", "*.py")
_TEMPLATES = ("additional_chat_templates/*", "chat_templates/*")
_OTHER_RUNTIMES = ("original/*", "metal/*", "onnx/*", "openvino/*", "coreml/*")


def select(
    model: str, names: Collection[str], read: Reader, include: Iterable[str] = (), with_weights: bool = True
) -> list[str]:
    """The weights, configs, tokenizer, templates and remote code among `names`, and what `include` matches."""
    chosen = set()
    for pattern in include:
        if (quant := pattern.removeprefix(gguf_pattern(""))) != pattern:
            chosen.update(choose_gguf(model, quant, names))
            continue
        matches = [name for name in names if fnmatchcase(name, pattern)]
        if not matches:
            raise SparkedgeError(f"{model} has no file that matches '{pattern}'. Correct `include`.")
        chosen.update(matches)
    for folder in ("", *_pipeline_folders(model, names, read)):
        in_folder = [name for name in names if posixpath.dirname(name) == folder]
        chosen.update(name for name in in_folder if _matches(name, _SUPPORT) and not _matches(name, ["*.index*.json"]))
        chosen.update(_weights(model, folder, names, read) if with_weights else ())
    chosen.update(
        name for name in names if _matches(name, ("*.py", *_TEMPLATES)) and not _matches(name, _OTHER_RUNTIMES)
    )
    if not chosen and not with_weights:
        raise SparkedgeError(f"{model} has no tokenizer files. Check its name.")
    if with_weights and not any(map(is_weights, chosen)):
        others = sorted(filter(is_weights, names))
        advice = f"It has {some_names(others)}: choose" if others else "Choose"
        if others and all(name.endswith(".gguf") for name in others):
            advice = "Its files are GGUF, for `engine: llama.cpp`. For this engine, choose"
        raise SparkedgeError(f"{model} has no weights that vLLM loads by itself. {advice} a safetensors model.")
    return sorted(chosen)


def is_weights(name: str) -> bool:
    return _matches(name, _WEIGHTS)


def read_json(model: str, name: str, read: Reader, kind: type = dict) -> Any:
    try:
        document = json.loads(read(name))
    except ValueError:
        document = None
    if not isinstance(document, kind):
        raise SparkedgeError(f"{name} of {model} is damaged: it is not the JSON that it should be.")
    return document


def _weights(model: str, folder: str, names: Collection[str], read: Reader) -> list[str]:
    in_folder = {posixpath.basename(name): name for name in names if posixpath.dirname(name) == folder}
    for index, pattern in _FORMATS:
        if index in in_folder:
            weight_map = read_json(model, in_folder[index], read).get("weight_map") or {}
            shards = sorted({posixpath.join(folder, shard) for shard in weight_map.values()})
            missing = [shard for shard in shards if shard not in names]
            if missing:
                raise SparkedgeError(f"{model} is incomplete: it lacks {some_names(missing)}, which its index names.")
            if shards:
                return [in_folder[index], *shards]
        found = [name for base, name in in_folder.items() if fnmatchcase(base, pattern)]
        if found:
            return found
    return []


def _pipeline_folders(model: str, names: Collection[str], read: Reader) -> list[str]:
    """A sentence-transformers model keeps its pooling and dense layers in folders that modules.json names."""
    if "modules.json" not in names:
        return []
    return [module["path"] for module in read_json(model, "modules.json", read, list) if module.get("path")]


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
