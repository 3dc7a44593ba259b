"""The manual's pages, and the examples in them."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from lab.system import CHECKOUT

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("roles/*/README.md")])
SHELLS = ("sh", "bash", "console")


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    text: str

    def __str__(self) -> str:
        return f"{title(self.page)}:{self.line}"

    @property
    def script(self) -> str:
        """A shell example without its prompts and its output."""
        joined = self.text.replace("\\\n", "")
        return "\n".join(re.findall(r"^\$ (.*)", joined, re.MULTILINE)) or joined

    @property
    def commands(self) -> list[list[str]]:
        return list(filter(None, (shlex.split(line, comments=True) for line in self.script.splitlines())))


def title(page: Path) -> str:
    return str(page.relative_to(CHECKOUT))


def tokens(page: Path) -> list[Token]:
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def examples(*languages: str) -> list[Example]:
    return [
        Example(page, token.map[0] + 1, token.content)
        for page in PAGES
        for token in tokens(page)
        if token.map and token.info in languages
    ]
