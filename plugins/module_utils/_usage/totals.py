"""Token counts, as an engine and the edge both store them. Days are those of UTC."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._shared.errors import SparkedgeError

ROUTE = "/v1/sparkedge/usage"
# The edge sets it to "MODEL CLIENT", and leaves it out for its own test requests, which it knows by the second.
ACCOUNT_HEADER = "X-Sparkedge-Account"
PROBE_HEADER = "X-Sparkedge-Probe"
ACCOUNT = r"([\w./:-]+) (\w[\w .@+-]*)"
TOKEN_KINDS = ("prompt", "cached", "completion")


@dataclass(frozen=True, order=True)
class Row:
    day: str
    client: str
    model: str
    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0  # those of the prompt's that came from the prefix cache

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def counts(self) -> tuple[int, int, int, int]:
        return self.requests, self.prompt_tokens, self.completion_tokens, self.cached_tokens


@dataclass(frozen=True)
class Tally:
    """What one engine process has counted on one day. It only ever grows."""

    day: str
    process: str
    rows: tuple[Row, ...]

    @classmethod
    def from_wire(cls, document: Mapping[str, Any]) -> Tally:
        """Checked, since its text goes into a file name, metrics and a spreadsheet, and an engine runs others' code."""
        with suppress(LookupError, TypeError):
            tally = cls(document["day"], document["process"], tuple(Row(**row) for row in document["rows"]))
            if re.fullmatch(r"\d{4}-\d\d-\d\d\.[0-9a-f]+\.json", tally.file_name) and all(
                row.day == tally.day
                and re.fullmatch(ACCOUNT, row.model + " " + row.client, re.ASCII)
                and all(type(count) is int and count >= 0 for count in row.counts)
                for row in tally.rows
            ):
                return tally
        raise SparkedgeError("A record of token counts is damaged.")

    @property
    def file_name(self) -> str:
        return f"{self.day}.{self.process}.json"

    @property
    def size(self) -> int:
        return sum(sum(row.counts) for row in self.rows)


def summed(rows: Iterable[Row]) -> list[Row]:
    """One row for each day, client and model."""
    sums: dict[tuple[str, str, str], list[int]] = {}
    for row in rows:
        key = row.day, row.client, row.model
        sums[key] = [sum(pair) for pair in zip(sums.get(key, (0, 0, 0, 0)), row.counts)]
    return sorted(Row(*key, *counts) for key, counts in sums.items())


def today(offset_days: int = 0) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(time.time() + offset_days * 86400))


def day_of(tally_file: Path) -> str:
    return tally_file.name.partition(".")[0]
