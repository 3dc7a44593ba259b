"""A launch script, cut down to what decides how its server starts: its assignments and its plain commands."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._shared.errors import SparkedgeError
from .command import read_launch_script
from .recipe import Recipe
from .shell import DOUBLE_QUOTED, EXPANSION, within_limit

_OPAQUE = re.compile(
    rf"""(?<!<)<<-?\ *['"]?(?P<end>\w+)['"]?.*?(?:\n[\ \t]*(?P=end)$|\Z)|'[^']*'|{DOUBLE_QUOTED}|\\.|{EXPANSION}
    |(?P<comment>(?<![^\s;])\#[^\n]*)""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_FIRST_WORD = r"(?:^|[;&|{(]|\b(?:then|do|else)\b)\s*"
_OPEN_ARRAY = re.compile(r"=\((?![^\n]*\))")
_OPENS = re.compile(rf"{_FIRST_WORD}(?:if|for|while|until|case)\s|(?<![^\s)])\{{(?!\S)|{_OPEN_ARRAY.pattern}")
_CLOSES = re.compile(rf"{_FIRST_WORD}(?:fi|done|esac)\b|(?<![^\s;])\}}")
_ARRAY = re.compile(r"\s*(?:local |declare -a )?(\w+)(\+?)=\((.*)\)\s*", re.DOTALL)
_DECIDES = re.compile(rf"{_OPENS.pattern}|^\s*(?:\[|test |\(\(|\w+\s*\(\))|(?<!\|)\|(?![|&]|\s*tee\b)|<")
_START = re.compile(
    r"""(?m)^(?!\s*(echo|printf)\b).*(\b(docker|DOCKER\}?"?)\s+run|\b(vllm|sglang)\s+serve|\.(api|launch)_server|llama-server)\b"""
)
_ASSIGNED = re.compile(r"(?<![^\s;&|)])(\w+)(\+?)=(\(?)|\b(?:for|read(?: -\w+)*) (\w+)")
_UNKNOWN = "$(unknown)"


def read_script(text: str, recipe: Recipe) -> None:
    """What a condition, a loop or a function assigns counts as unknown, so a start that depends on it is refused."""
    arrays: dict[str, str] = {}
    kept = []
    for statement, shape in _statements(text.replace("\r\n", "\n").replace("\r", "\n")):
        statement = within_limit(_with_arrays(statement, arrays), recipe.where)
        if array := _ARRAY.fullmatch(statement):
            name, adds, words = array.groups()
            arrays[name] = f"{arrays.get(name, '') if adds else ''} {words}".replace("\\\n", " ").replace("\n", " ")
        elif not _DECIDES.search(shape):
            kept.append(re.sub(r'^\s*: "?\$\{(\w+):?=(.*)\}"?\s*$', r'\1="${\1:-\2}"', statement))
            _forget_arrays_using([found[1] for found in _ASSIGNED.finditer(shape) if found[1]], arrays)
        elif _starts_a_server(statement, shape):
            raise SparkedgeError(
                f"{recipe.where} starts its server inside a condition, a loop, a function or a pipe, and no shell runs "
                "it. Copy the one command that you want into the entry's `command`."
            )
        else:
            recipe.dropped.append("its conditions, loops and functions")
            for name, _, is_array, looped in _ASSIGNED.findall(shape):
                arrays.update({name: f"{arrays.get(name, '')} {_UNKNOWN}"} if is_array else {})
                kept += [] if is_array else [f"{name or looped}={_UNKNOWN}"]
                kept += [f"export {name}"] if re.search(rf"\bexport\s+{name}=", shape) else []
    read_launch_script("\n".join(kept), recipe)


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Each without its comments, and again with all that is quoted blanked out."""
    text = _OPAQUE.sub(lambda found: "" if found["comment"] else found[0], text)
    shape = _OPAQUE.sub(lambda found: ("<" if found["end"] else "_") * len(found[0]), text)
    start, depth, is_in_array = 0, 0, False
    for line in re.finditer(".+", shape):
        if is_in_array and ")" in line[0]:
            depth, is_in_array = depth - 1, False
        depth += len(_OPENS.findall(line[0])) - len(_CLOSES.findall(line[0]))
        is_in_array = is_in_array or bool(_OPEN_ARRAY.search(line[0]))
        if depth <= 0 or line.end() >= len(shape.rstrip()):
            yield text[start : line.end()].strip("\n"), shape[start : line.end()].strip("\n")
            start, depth = line.end(), 0


def _starts_a_server(statement: str, shape: str) -> bool:
    """A short-lived container, such as one that asks for the GPU, has no flag of an engine."""
    is_named = _START.search(shape) or re.search(r"\$\{?DOCKER\}?\"? +run\b", statement)
    return bool(
        is_named
        and re.search(r"\bserve\b|--model\b|--max-model-len|(api|launch)_server|llama-server.* -m\b", statement)
    )


def _with_arrays(statement: str, arrays: dict[str, str]) -> str:
    statement = re.sub(r'"\$[@*]"|"\$\{@\}"', "", statement)  # It is read as if run with no argument.
    return re.sub(r'"?\$\{(\w+)\[@\]\}"?', lambda found: arrays.get(found[1], _UNKNOWN), statement)


def _forget_arrays_using(names: list[str], arrays: dict[str, str]) -> None:
    """An array has the value that a variable had when the array was made."""
    for array, words in arrays.items():
        if any(re.search(rf"\$\{{?{name}\b", words) for name in names):
            arrays[array] = _UNKNOWN
