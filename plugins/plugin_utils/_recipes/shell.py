"""Shell text as people paste it, split into commands and words. Nothing is run, and no real variable is read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

from ...module_utils._shared.errors import SparkedgeError

UNKNOWN = "\0"  # stands in a word for what only a real shell could fill in
LONGEST_COMMAND = 100_000

_FROM_WEB_PAGES = str.maketrans({"\xa0": " ", "\u200b": None, "\ufeff": None, "\r": "\n", "\0": None})
_CURLY_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_PROMPT = re.compile(r"^[ \t]*(\([\w.-]+\) )?(\[?[\w.-]+@[\w.-]+[: ][^\n$#]*[$#]|[$%>\u276f])[ \t]+", re.MULTILINE)
EXPANSION = r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|\$\{(?:[^{}]|\{[^{}]*\})*\}|\$[\w@*]+"
DOUBLE_QUOTED = r'"(?:\\.|\$\((?:[^()]|\([^()]*\))*\)|\$(?!\()|[^"\\$])*"'
_PIECE = re.compile(
    rf"""(?P<single>'[^']*')
    |(?P<double>{DOUBLE_QUOTED})
    |(?P<expansion>{EXPANSION}|<[\w-][\w .:/-]*>)
    |(?P<escaped>\\\S|\\\ (?=[^\s#-]))
    |(?P<plain>[^\s'"\\;&|<>])""",
    re.DOTALL | re.VERBOSE,
)
_BETWEEN_WORDS = re.compile(
    r"""(?P<space>[ \t]+
        |\\[ \t]*(\#[^\n]*)?(\n|\Z)|\\[ \t]  # YAML folds the line break after a backslash into a space
        |\#[^\n]*|`\#[^`]*`
        |\n(?=\s*--?[A-Za-z])  # a flag on a line of its own has only lost its backslash
        |[\d&]?>>?[ \t]*[^\s;]+|\|&?[ \t]*tee\b[^\n;]*  # the engine's output goes to its log
        |\|\|[ \t]*(true\b|:|exit\b[ \t\d]*|(echo|die)\b[^\n;]*))  # and its failure is noticed
    |(?P<end>[\n;]|&&?)""",
    re.VERBOSE,
)


def unwrap(pasted: str) -> str:
    """Without the fence, the prompts and the typography that come along from a page or a terminal."""
    text = re.sub(r"(?m)^[ \t]*```.*$", "", pasted.replace("\r\n", "\n").translate(_FROM_WEB_PAGES)).strip()
    text = re.sub(r"\A`([^`]*)`\Z", r"\1", text)
    if not re.search(r"(?m)^[ \t]*[^\s#].*\b(serve|run|api_server)\b", text):  # then it is root's prompt, no comment
        text = re.sub(r"(?m)^[ \t]*#[ \t]+(?=(vllm|docker|python3?|export) )", "", text)
    if "'" not in text:  # Otherwise they may be part of a quoted value.
        text = text.translate(_CURLY_QUOTES)
    return re.sub("(?<=\\s)[\u2013\u2014]-?(?=[a-z]+(-|\\b))", "--", _PROMPT.sub("", text))


def commands(text: str, variables: Mapping[str, str], where: str) -> Iterator[list[str]]:
    """Each command's words. The caller may set `variables` between one command and the next."""
    words: list[str] = []
    position = 0
    while position < len(text):
        if gap := _BETWEEN_WORDS.match(text, position):
            position = gap.end()
            if gap["end"] and words:
                yield words
                words = []
            continue
        pieces = []
        while piece := _PIECE.match(text, position):
            pieces.append(piece)
            position = piece.end()
        if not pieces:
            line = text.count("\n", 0, position) + 1
            cause = "a quote that is never closed" if text[position] in "'\"" else f"a '{text[position]}'"
            raise SparkedgeError(f"{where} has {cause} on line {line}. Give one plain command: no shell runs it.")
        word = within_limit("".join(_text_of(piece, variables) for piece in pieces), where)
        words += word.split() if len(pieces) == 1 and pieces[0]["expansion"] else [word]
    if words:
        yield words


def within_limit(text: str, where: str) -> str:
    """Variables that are made of each other can double with each line."""
    if len(text) > LONGEST_COMMAND:
        raise SparkedgeError(
            f"{where} has a command of more than {LONGEST_COMMAND:,} characters. Give it plain values."
        )
    return text


def expand(text: str, variables: Mapping[str, str]) -> str:
    """As between double quotes."""

    def value_of(found: re.Match[str]) -> str:
        if found[0].startswith("\\"):
            return found[0][1:].strip("\n")
        return value_of_variable(found[0], variables, lambda word: expand(word.strip("\"'"), variables))

    return re.sub(rf'\\[\\"$`\n]|{EXPANSION}', value_of, text)


def value_of_variable(expansion: str, variables: Mapping[str, str], expanded: Callable[[str], str]) -> str:
    """Of $NAME, or ${NAME} with a default or an alternative. One that the text does not set counts as unset."""
    found = re.fullmatch(r"\$\{?(\w+)(?:(:?)([-=+?])(.*))?", expansion.removesuffix("}"), re.DOTALL)
    if not found:
        return UNKNOWN
    name, or_empty, sign, word = found.groups()
    value = variables.get(name)
    is_set = value is not None and bool(value or not or_empty)
    if sign == "+":
        return UNKNOWN if UNKNOWN in (value or "") else expanded(word) if is_set else ""
    return str(value) if is_set else expanded(word) if sign in ("-", "=") else UNKNOWN


def _text_of(piece: re.Match[str], variables: Mapping[str, str]) -> str:
    text = piece[0]
    if piece["single"]:
        return text[1:-1]
    if piece["double"]:
        return expand(text[1:-1], variables)
    if piece["expansion"]:
        return UNKNOWN if text.startswith("<") else expand(text, variables)
    return text[-1]
