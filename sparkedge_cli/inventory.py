"""Edits of one list in an inventory. The rest of its file, and its comments, stay."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from ruamel.yaml.tokens import CommentToken

from .collection import SparkedgeError, write_atomic

EXTENSIONS = ("", ".yml", ".yaml")
Slot = tuple[Any, Any]  # a collection and a key, after whose value a comment may stand


class Listing:
    """The list that one variable holds."""

    def __init__(self, file: Path, variable: str, group: str = "") -> None:
        """With a `group`, the variable is new there."""
        self.file, self.variable, self.is_new = file.resolve(), variable, bool(group)
        self.original = file.read_bytes()
        self._yaml, self._document = _load(file)
        holders = _groups_vars(self._document, group) if group else _holders(self._document, variable)
        self._holder = next(holders)
        if self._holder.get(variable) is None:
            self.is_new = True
            tail = _take_tail(self._holder, list(self._holder)[-1]) if self._holder else ""
            self._holder[variable] = CommentedSeq()
            _give_tail((self._holder, variable), tail)
        self.items = self._holder[variable]
        if not isinstance(self.items, list):
            raise SparkedgeError(f"{variable} in {file} is not a plain list. Edit it by hand.")

    def append(self, entry: dict[str, Any]) -> None:
        self.insert(len(self.items), entry)

    def insert(self, index: int, entry: dict[str, Any]) -> None:
        tail = _take_tail(self.items, index - 1) if index == len(self.items) > 0 else ""
        if not self.items:
            tail = _take_tail(self._holder, self.variable)
            self.items.fa.set_block_style()
        self.items.insert(index, _as_node(entry))
        _give_tail(_last_slot(self.items, index), tail)

    def update(self, index: int, entry: dict[str, Any]) -> None:
        tail = _take_tail(self.items, index)
        _merge(self.items[index], entry)
        _give_tail(_last_slot(self.items, index), tail)

    def remove(self, index: int) -> None:
        tail = _take_tail(self.items, index)
        del self.items[index]
        _give_tail(_last_slot(self.items, index - 1) if index else (self._holder, self.variable), tail)

    def alone(self) -> str:
        """The variable, as a file of its own."""
        return self._dump({self.variable: self.items})

    def edited(self) -> bytes:
        text = self._dump(self._document)
        try:
            is_true = _values(self._yaml.load(text)) == _values(self._document)
        except YAMLError:
            is_true = False
        if not is_true:
            raise SparkedgeError(f"{self.file} cannot be rewritten as it is laid out. Edit {self.variable} by hand.")
        mark = codecs.BOM_UTF8 if self.original.startswith(codecs.BOM_UTF8) else b""
        return mark + text.encode().replace(b"\n", b"\r\n" if b"\r\n" in self.original else b"\n")

    def save(self) -> None:
        self._write(self.edited())

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Saved for the block, and put back if that raises."""
        edited = self.edited()
        self._write(edited)
        try:
            yield
        except BaseException:
            if self.file.read_bytes() == edited:  # Otherwise its owner has been at it meanwhile.
                self._write(self.original)
            raise

    def _write(self, content: bytes) -> None:
        write_atomic(self.file, content, self.file.stat().st_mode & 0o777)

    def _dump(self, document: object) -> str:
        stream = io.StringIO()
        self._yaml.dump(document, stream)
        return stream.getvalue()


def find(sources: Sequence[Path], variable: str, group: str = "") -> Listing:
    """Where it is set. With a `group`, it is made there if it is set nowhere."""
    files = list(dict.fromkeys(file for source in sources for file in _files(source)))
    places = [
        file for file in files if variable.encode() in file.read_bytes() for _ in _holders(_load(file)[1], variable)
    ]
    if len(places) > 1:
        names = ", ".join(map(str, dict.fromkeys(places)))
        raise SparkedgeError(f"{variable} is set more than once, in {names}. Edit the one that you mean by hand.")
    if places:
        return Listing(places[0], variable)
    for file in (file for file in sources if group and file.suffix in EXTENSIONS[1:] and file.is_file()):
        if next(_groups_vars(_load(file)[1], group), None) is not None:
            return Listing(file, variable, group)
    raise SparkedgeError(f"No plain YAML file of the inventory sets {variable}. Edit it by hand.")


def _files(source: Path) -> Iterator[Path]:
    beside = [source] if source.is_dir() else [source.with_name(name) for name in ("group_vars", "host_vars")]
    found = (path for folder in beside for path in sorted(folder.rglob("[!.]*")))
    return (path for path in (source, *found) if path.is_file() and path.suffix in EXTENSIONS and path.name[-1] != "~")


def _load(file: Path) -> tuple[YAML, Any]:
    parser = YAML()
    parser.preserve_quotes, parser.allow_duplicate_keys, parser.width = True, False, 2**20
    try:
        text = file.read_text("utf-8-sig")
        document = parser.load(text)
    except (YAMLError, ValueError) as error:
        # Its own message quotes the line, which may hold a key.
        line = f" at line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise SparkedgeError(f"{file} is not YAML in UTF-8{line}. Mend it, or edit it by hand.") from None
    step = _step(text, r"[^\s#-]") or 2
    offset = _step(text, "- ", default=step)
    parser.indent(mapping=step, sequence=offset + 2, offset=offset)
    parser.explicit_start = bool(re.search(r"(?m)^---", text))
    return parser, document


def _step(text: str, start: str, default: int = 0) -> int:
    """By how much the file indents what follows a key."""
    found = re.search(rf"(?m)^( *)[\w.-]+:(?: +[#&].*)?\n(?:\s*(?:#.*)?\n)*\1( *){start}", text)
    return len(found[2]) if found else default


def _values(node: object) -> object:
    if isinstance(node, dict):
        return {key: _values(value) for key, value in node.items()}
    return list(map(_values, node)) if isinstance(node, list) else str(node)  # A Vault value equals no other.


def _mappings(node: object) -> Iterator[Any]:
    if isinstance(node, dict):
        yield node
        for child in node.values():
            yield from _mappings(child)


def _holders(document: object, variable: str) -> Iterator[Any]:
    return (mapping for mapping in _mappings(document) if variable in mapping)


def _groups_vars(document: object, group: str) -> Iterator[Any]:
    groups = (mapping[group] for mapping in _mappings(document) if isinstance(mapping.get(group), dict))
    for one in (one for one in groups if "hosts" in one):
        one["vars"] = one.get("vars") or CommentedMap()
        yield one["vars"]


def _as_node(value: object) -> Any:
    if isinstance(value, dict):
        return value if isinstance(value, CommentedMap) else CommentedMap({k: _as_node(v) for k, v in value.items()})
    if type(value) is list:
        return CommentedSeq(map(_as_node, value))
    # Ansible reads an older YAML, in which `no` and `1:30` are not text.
    needs_quotes = type(value) is str and yaml.safe_dump(value)[0] in "'\""
    return DoubleQuotedScalarString(str(value)) if needs_quotes else value


def _merge(old: Any, new: dict[str, Any]) -> None:
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _merge(old[key], value)
        elif old.get(key) != value:
            old[key] = _as_node(value)


def _last_slot(parent: Any, key: Any) -> Slot:
    child = parent[key]
    if isinstance(child, (CommentedMap, CommentedSeq)) and child and not child.fa.flow_style():
        return _last_slot(child, len(child) - 1 if isinstance(child, list) else list(child.non_merged_items())[-1][0])
    return parent, key


def _comment(slot: Slot) -> Any:
    parent, key = slot
    tokens, at = parent.ca.items.setdefault(key, [None] * 4), 0 if isinstance(parent, list) else 2
    tokens[at] = tokens[at] or CommentToken("\n", CommentMark(0))
    return tokens[at]


def _take_tail(parent: Any, key: Any) -> str:
    """The blank lines and comments after a value. The parser gives them to it, but they belong to what follows."""
    holder, last = _last_slot(parent, key)
    tokens, at = holder.ca.items.get(last), 0 if isinstance(holder, list) else 2
    if not (tokens and tokens[at]):
        return ""
    text = tokens[at].value
    if "\n" in str(getattr(holder[last], "value", holder[last])):  # After a block of text, no comment is on its line.
        tokens[at], indent = None, tokens[at].column if text.startswith("#") else 0
        return str(" " * indent + text)
    own, _, tail = text.partition("\n")
    tokens[at].value = f"{own}\n"
    tokens[at] = tokens[at] if own else None
    return str(tail)


def _give_tail(slot: Slot, tail: str) -> None:
    if tail:
        _comment(slot).value += tail
