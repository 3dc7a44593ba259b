"""An engine's log, read for a person: how far the start has come, which lines matter, and what to do about them."""

from __future__ import annotations

import re

from .signatures import LAST_RESORTS, PHASES, SIGNATURES

MOST_LINES = 12
LONGEST_LINE = 400
# vLLM's patterns are near the start of a line, and a line that echoes a prompt can be megabytes long.
SEARCHED_LENGTH = 2000

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PREFIX = re.compile(r"^(?:\([\w :-]+ pid=\d+\) ?)*(?:[A-Z]+ \d\d-\d\d [\d:.]+ \[[^\]]*\] ?)?(?:\[rank\d+\]: ?)?")
_CAUSE = re.compile(r"^[\w.]*(?:Error|Exception)\b(?::|$)|\berror: |^Segmentation fault|^Killed$|^Fatal ")
_DETAIL = re.compile(r"\s+(Value error|Assertion failed), |\s.*\[type=\w+, input_")  # under pydantic's heading
_SECRET = re.compile(r"\b(?:sk-|hf_(?=[A-Za-z0-9]{20}))[\w-]{8,}|(?<=Bearer )\S+|(?<='api_key': )\[[^\]]*\]")


def advise(log: str) -> list[str]:
    """Advice for each known failure in the log of an engine that did not serve."""
    text = "\n".join(_lines(log))
    for table in (SIGNATURES, LAST_RESORTS):
        if advice := [match.expand(words) for pattern, words in table if (match := re.search(pattern, text))]:
            return advice
    return []


def relevant_lines(log: str) -> list[str]:
    """The lines that name a cause, else the log's end. The first come first: later errors are mostly their echoes."""
    lines = [line for line in (_PREFIX.sub("", line).rstrip() for line in _lines(log)) if line]
    known = re.compile("|".join(pattern for pattern, _words in SIGNATURES))
    # A traceback's frames are indented, and may quote the source of an error that was never raised.
    causes = [
        line
        for line in lines
        if _DETAIL.match(line) or (not line[0].isspace() and (_CAUSE.search(line) or known.search(line)))
    ]
    chosen = list(dict.fromkeys(causes))[:MOST_LINES] or lines[-MOST_LINES:]
    return [_SECRET.sub("********", line)[:LONGEST_LINE] for line in chosen]


def phase(log: str) -> str:
    """The phase that the newest line of its kind opened."""
    for line in reversed(_lines(log)):
        for pattern, name in PHASES:
            if re.search(pattern, line):
                return name
    return "starting"


def _lines(log: str) -> list[str]:
    return [_COLOUR.sub("", line[:SEARCHED_LENGTH]) for line in log.splitlines()]
