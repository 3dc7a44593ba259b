"""An engine's flags: from the ways people write them to one mapping, and from that to a command line."""

from __future__ import annotations

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..coerce import as_bool, as_int, as_mapping, as_text, parse_literal
from ..errors import SparkedgeError

AUTO = -1  # vLLM's max_model_len for "as long as fits"
SIZING_FLAGS = ("gpu_memory_utilization", "kv_cache_memory_bytes")
PARALLEL_SIZES = ("tensor_parallel_size", "pipeline_parallel_size", "data_parallel_size")
GB10_GIB = 121.7

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "null": None}


class Dialect:
    """How one engine spells its flags and their values."""

    spellings: Mapping[str, str] = {}  # our one name for a flag, by its others

    def clean_flags(self, flags: object, where: str) -> dict[str, Any]:
        """Underscore names with typed values, from a mapping, its JSON text or a command line. None means "remove"."""
        cleaned: dict[str, Any] = {}
        for typed_name, typed_value in (self.read_pair(*pair) for pair in _pairs(flags, where)):
            name, *inner = self.spell_out(typed_name).split(".")
            _check_form(name, typed_name, where)
            self.check_name(name, where)
            label = f"{where}.{name}"
            if name.startswith("no_"):
                name, value = name[3:], None if typed_value is None else not as_bool(typed_value, label)
            elif inner:
                value = _inner_value(typed_value, label)
            elif (value := _typed(typed_value, label)) is not None:
                value = self.read_value(name, value, label)
            *path, last = name, *inner  # --speculative-config.method=mtp sets one key of a mapping
            target = cleaned
            for key in path:
                target[key] = as_mapping(target.get(key), label)
                target = target[key]
            if target.setdefault(last, value) != value:
                raise SparkedgeError(f"{where} sets {name} twice, to different values. Keep one.")
        return cleaned

    def spell_out(self, typed: str) -> str:
        """A flag's long name with underscores, and after a dot any key inside it."""
        flag, dot, inner = typed.strip().lstrip("-").partition(".")
        name = flag.replace("-", "_")
        return (self.spellings.get(name) or self.spellings.get(name.lower(), name.lower())) + dot + inner

    def read_pair(self, typed: str, value: Any) -> tuple[str, Any]:
        return typed, value

    def check_name(self, name: str, where: str) -> None:
        """Refuse a slip that nothing else would notice."""

    def read_value(self, name: str, value: Any, label: str) -> Any:
        return value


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
    if re.match(r"\W*(vllm\W+serve|llama-server|docker\W+run|python[\d.]*\W+m)\b", str(flags)):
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
            raise SparkedgeError(f"{where} must be a mapping of the engine's flags, such as {{max_model_len: 32768}}.")
    for name, *values in flags:
        yield name, values if len(values) > 1 else values[0] if values else True


def _check_form(name: str, typed: str, where: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        start = re.split(r"[=\s]", typed.strip().lstrip("-"))[0]  # what follows may be a secret
        raise SparkedgeError(f"{where} has a key, '{start}...', that is not a flag's name. Write 'name: value'.")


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


def as_size(value: object, label: str) -> int:
    """As vLLM reads it: 32k is 32,000 and 32K is 32,768. GB and GiB mean G."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgtKMGT])([iI]?[bB]|i)?", str(value))
    if match:
        base = 1000 if match[2].islower() and not match[3] else 1024
        value = round(float(match[1]) * base ** ("kmgt".index(match[2].lower()) + 1))
    return as_int(value, label, minimum=1)
