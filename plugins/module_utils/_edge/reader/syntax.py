"""One file's text as statements, by the rules of ngx_conf_read_token() in nginx's src/core/ngx_conf_file.c."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._shared.errors import SparkedgeError

# Blocks that hold rows instead of directives, and whether a row named "include" includes a file.
TABLES = {"map": True, "geo": True, "types": True, "split_clients": False, "charset_map": False}
MAX_WORDS = 5_000_000
_BUFFER = 4096  # nginx reads through a buffer of this size, and a word or a comment must fit in it.
_SPACE = (" ", "\t", "\r", "\n")

# "}", "#" and quotes are special only at the start of a word, and "{" ends a word unless it follows "$".
# "plain" only saves time: it takes the rest of a statement at once where no character in it is special.
# The repeats are bounded because the regex engine keeps a frame for each one.
_TOKEN = re.compile(
    r"""[ \t\r\n]*(?:
        (?P<mark>[;{}])
      | (?P<end>\Z)
      | (?P<plain>[a-z][ !$-&(-:<-\[\]-z|~]{0,200}(?<!\$)(?=[;{]))
      | (?P<comment>\#[^\n]*)
      | (?P<quoted>"[^"\\]*(?:\\.[^"\\]*){0,4096}" | '[^'\\]*(?:\\.[^'\\]*){0,4096}')
      | (?P<unclosed>["'])
      | (?P<bare>(?:[^ \t\r\n;{\\$]+ | \$\{* | \\.?){1,4096})
    )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"""\\(["'\\trn])""")
_CONTROLS = {"t": "\t", "r": "\r", "n": "\n"}
_LUA_TOKEN = re.compile(
    r"""[{}]
      | (?:--)?\[(=*)\[.*?(?:\]\1\]|\Z)
      | --[^\n]*
      | "(?:[^"\\\n]|\\.){0,4096}"?
      | '(?:[^'\\\n]|\\.){0,4096}'?""",
    re.VERBOSE | re.DOTALL,
)


class Statement(NamedTuple):
    name: str
    args: tuple[str, ...]
    line: int
    block: list[Statement] | None


@dataclass
class Parsed:
    statements: list[Statement] = field(default_factory=list)
    words: int = 0
    # Only the first, as (line, message): nginx stops there, and what follows is mostly its echo.
    error: tuple[int, str] | None = None


def parse(text: str, path: str) -> Parsed:
    """Read on past a syntax error, so that one mistake hides as few definitions as it can."""
    # A rough count, since an exact one would take the very time that the limit is there to save.
    if len(text) > MAX_WORDS and sum(map(text.count, ";{}")) + len(text.split(maxsplit=MAX_WORDS)) > MAX_WORDS:
        raise SparkedgeError(f"{path} has more than {MAX_WORDS:,} words. Is it included by mistake?")
    return _Parser(text).run()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._parsed = Parsed()
        self._open_blocks = [self._parsed.statements]
        self._words: list[str] = []
        self._line = 1
        self._statement_start = 0

    def run(self) -> Parsed:
        while token := _TOKEN.match(self._text, self._position):
            self._position = token.end()
            kind = str(token.lastgroup)
            if kind == "end":
                break
            if kind == "mark":
                self._take_mark(token[kind])
            elif kind == "unclosed":
                self._fail(f"a closing {token[kind]} is missing")
                break
            else:
                self._take_text(kind, token[kind])
        if self._words:
            self._fail('unexpected end of file, expecting ";" or "}"')
        if len(self._open_blocks) > 1:
            self._fail('unexpected end of file, expecting "}"')
        return self._parsed

    def _take_text(self, kind: str, raw: str) -> None:
        if len(raw) >= _BUFFER // 4 and self._overflows(kind, raw):
            self._fail(f"a word or comment is too long for nginx's buffer of {_BUFFER} bytes")
        if kind == "comment":
            return
        if not self._words:
            start = self._position - len(raw)
            self._line += self._text.count("\n", self._statement_start, start)
            self._statement_start = start
        if kind == "plain":
            self._words += raw.split()
            return
        if kind == "quoted":
            raw = raw[1:-1]
            if self._next_character() not in (*_SPACE, ";", "{", ")", ""):
                self._fail("unexpected text after a closing quote")
        self._words.append(_ESCAPE.sub(lambda match: _CONTROLS.get(match[1], match[1]), raw) if "\\" in raw else raw)

    def _take_mark(self, mark: str) -> None:
        words, self._words = self._words, []
        if mark == "}":
            if words or len(self._open_blocks) == 1:
                self._fail('unexpected "}"')
            if len(self._open_blocks) > 1:
                self._open_blocks.pop()
            return
        block: list[Statement] | None = [] if mark == "{" else None
        if words:
            self._open_blocks[-1].append(Statement(words[0], tuple(words[1:]), self._line, block))
            self._parsed.words += len(words)
        else:
            self._fail(f'unexpected "{mark}"')
        if block is not None:
            if words and words[0].endswith("_by_lua_block"):
                self._skip_lua()
            else:
                self._open_blocks.append(block)

    def _skip_lua(self) -> None:
        """The Lua module reads these blocks itself, with Lua's strings and comments."""
        depth = 1
        for token in _LUA_TOKEN.finditer(self._text, self._position):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0:
                self._position = token.end()
                return
        self._fail('unexpected end of file, expecting "}" after Lua code')
        self._position = len(self._text)

    def _overflows(self, kind: str, raw: str) -> bool:
        """Whether the buffer is full when nginx needs the next byte. It holds the space after a word, too."""
        following = self._next_character()
        held = len(os.fsencode(raw)) - (kind == "quoted") + (kind != "comment" and following in _SPACE)
        return held > _BUFFER or (held == _BUFFER and following != "")

    def _next_character(self) -> str:
        return self._text[self._position : self._position + 1]

    def _fail(self, message: str) -> None:
        if self._parsed.error is None:
            self._parsed.error = (self._text.count("\n", 0, self._position) + 1, message)
