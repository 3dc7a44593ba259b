"""vLLM's flags: from the ways people write them to one mapping, and from that to a command line."""

from __future__ import annotations

import contextlib
import difflib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..coerce import as_bool, as_fraction, as_int, as_mapping, as_text, parse_literal
from ..errors import SparkedgeError

AUTO = -1  # vLLM's max_model_len for "as long as fits"
SIZING_FLAGS = ("gpu_memory_utilization", "kv_cache_memory_bytes")
PARALLEL_SIZES = ("tensor_parallel_size", "pipeline_parallel_size", "data_parallel_size")
GB10_GIB = 121.7

_SPELLINGS = {
    "ac": "attention_config",
    "cc": "compilation_config",
    "dcp": "decode_context_parallel_size",
    "dp": "data_parallel_size",
    "ep": "enable_expert_parallel",
    "kv_cache_memory": "kv_cache_memory_bytes",  # the abbreviation that vLLM's own log recommends
    "o": "optimization_level",
    "pp": "pipeline_parallel_size",
    "q": "quantization",
    "sc": "speculative_config",
    "tp": "tensor_parallel_size",
}
_SIZES = ("kv_cache_memory_bytes", "max_model_len", "max_num_batched_tokens")
_COUNTS = (
    "block_size",
    "data_parallel_size",
    "decode_context_parallel_size",
    "max_lora_rank",
    "max_loras",
    "max_num_seqs",
    "num_gpu_blocks_override",
    "pipeline_parallel_size",
    "tensor_parallel_size",
)
# A forecast made without the image would pass over a slip in one of these, and be wrong.
_DECIDE_MEMORY = (*_SIZES, "gpu_memory_utilization", "kv_cache_dtype", "tensor_parallel_size")
SWITCH = re.compile(r"(enable|disable)_.+|async_scheduling|enforce_eager|language_model_only|trust_remote_code")
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "null": None}


def clean_flags(flags: object, where: str) -> dict[str, Any]:
    """Underscore names with typed values, from a mapping, its JSON text or a command line. None means "remove"."""
    cleaned: dict[str, Any] = {}
    for typed_name, typed_value in _pairs(flags, where):
        if level := re.fullmatch(r"-*O([0-3])", typed_name.strip()):
            typed_name, typed_value = "O", None if typed_value is None else int(level[1])
        name, *inner = spell_out(typed_name).split(".")
        _check_name(name, typed_name, where)
        label = f"{where}.{name}"
        if name.startswith("no_"):
            name, value = name[3:], None if typed_value is None else not as_bool(typed_value, label)
        else:
            value = _inner_value(typed_value, label) if inner else _value(name, typed_value, label)
        *path, last = name, *inner  # --speculative-config.method=mtp sets one key of a mapping
        target = cleaned
        for key in path:
            target[key] = as_mapping(target.get(key), label)
            target = target[key]
        if target.setdefault(last, value) != value:
            raise SparkedgeError(f"{where} sets {name} twice, to different values. Keep one.")
    return cleaned


def spell_out(typed: str) -> str:
    """A flag's long name with underscores, and after a dot any key inside it."""
    flag, dot, inner = typed.strip().lstrip("-").partition(".")
    name = "cc" if flag == "O" and dot else flag.lower().replace("-", "_")  # -O.mode is the older -cc.mode
    return flag if re.fullmatch("O[0-3]", flag) else _SPELLINGS.get(name, name) + dot + inner


def to_argv(vllm_args: Mapping[str, Any]) -> list[str]:
    """The words of a command line, in an order that does not depend on the inventory's."""
    argv: list[str] = []
    for name, value in sorted(vllm_args.items()):
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            argv.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, (list, tuple)):
            argv += [f"--{flag}", *map(_word, value)] if value else []
        elif isinstance(value, str) and value.startswith("-"):
            argv.append(f"--{flag}={value}")  # as a word of its own it would be read as another flag
        elif value is not None:
            argv += [f"--{flag}", _word(value)]
    return argv


def _word(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True, separators=(",", ":"))


def _pairs(flags: object, where: str) -> Iterator[tuple[str, Any]]:
    if re.match(r"\W*(vllm\W+serve|docker\W+run|python[\d.]*\W+m)\b", str(flags)):
        raise SparkedgeError(f"{where} is a whole command. Give it as the entry's `command`.")
    if isinstance(flags, str) and flags.lstrip().startswith("["):
        flags = parse_literal(flags.strip(), where)
    if isinstance(flags, str) and flags.lstrip().startswith("-"):
        yield from split_flags(_split(flags, where), where)
    elif isinstance(flags, (list, tuple)):
        words: list[str] = []
        for item in flags:
            if isinstance(item, Mapping) and not words:
                yield from as_mapping(item, where).items()
            else:
                words += (
                    _split(item, where) if isinstance(item, str) and re.match(r"-[\w.-]+\s", item) else [_word(item)]
                )
        yield from split_flags(words, where)
    else:
        yield from as_mapping(flags, where).items()


def _split(line: str, where: str) -> list[str]:
    try:
        return shlex.split(re.sub(r"\\\s*\n", " ", line))
    except ValueError as error:
        raise SparkedgeError(f"{where} is not a whole command line: {error}.") from error


def split_flags(words: Sequence[str], where: str) -> Iterator[tuple[str, Any]]:
    """Each flag as it is typed, with its value, its values, or True."""
    flags: list[list[str]] = []
    for word in words:
        if re.match(r"--?[A-Za-z]", word):
            flags.append(word.split("=", 1))
        elif flags:
            flags[-1].append(word)
        else:
            raise SparkedgeError(f"{where} must be a mapping of vLLM's flags, such as {{max_model_len: 32768}}.")
    for name, *values in flags:
        yield name, values if len(values) > 1 else values[0] if values else True


def _check_name(name: str, typed: str, where: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        start = re.split(r"[=\s]", typed.strip().lstrip("-"))[0]  # what follows may be a secret
        raise SparkedgeError(f"{where} has a key, '{start}...', that is not a flag's name. Write 'name: value'.")
    if name == "gpu_memory_utilization_gb":
        raise SparkedgeError(
            f"{where} has {name}, a flag of eugr's patched vLLM that the memory forecast cannot follow. "
            f"Set gpu_memory_utilization to that many GiB divided by {GB10_GIB}, or set `concurrency`."
        )
    if name not in _DECIDE_MEMORY:
        near = difflib.get_close_matches(name, _DECIDE_MEMORY, n=1, cutoff=0.86)
        near += [known for known in _DECIDE_MEMORY if len(name) > 5 and known.startswith(name)]
        if near:
            raise SparkedgeError(f"{where} has an unknown flag '{name}'. Did you mean '{near[0]}'?")


def _value(name: str, value: object, label: str) -> Any:
    value = _typed(value, label)
    if value is None:
        return None
    if name == "gpu_memory_utilization":
        return as_fraction(value, label)
    if name == "max_model_len" and str(value).lower() in ("auto", str(AUTO)):
        return AUTO
    if name in _SIZES:
        return _size(value, label)
    if name in _COUNTS:
        return as_int(value, label, minimum=1)
    if name.endswith("dtype") and isinstance(value, str):
        return value.lower()
    return bool(value) if SWITCH.fullmatch(name) and value in (0, 1) else value


def _inner_value(value: object, label: str) -> Any:
    """To vLLM it is JSON or else text, so `off` stays a word."""
    return value if str(value).lower() in ("on", "off", "yes", "no") else _typed(value, label)


def _typed(value: object, label: str) -> Any:
    """What YAML would have made of the value without quotes, in built-in types."""
    if not isinstance(value, str):
        return json.loads(json.dumps(value, default=str))
    text = as_text(value, label)
    if not text:
        raise SparkedgeError(f"{label} is empty. Give a value, true for a switch, or null to leave the flag out.")
    if re.match(r"""\{\s*["'}]|\[""", text):
        with contextlib.suppress(SparkedgeError):  # vLLM's parser is the judge of any other text
            return _typed(parse_literal(text, label), label)
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text) and str(json.loads(text)) == text:
        return json.loads(text)
    return _WORDS.get(text.lower(), text)


def _size(value: object, label: str) -> int:
    """As vLLM reads it: 32k is 32,000 and 32K is 32,768. GB and GiB mean G."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgtKMGT])([iI]?[bB]|i)?", str(value))
    if match:
        base = 1000 if match[2].islower() and not match[3] else 1024
        value = round(float(match[1]) * base ** ("kmgt".index(match[2].lower()) + 1))
    return as_int(value, label, minimum=1)
