"""Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

Series = tuple[Mapping[str, object], float]


def gauge(name: str, meaning: str, series: Iterable[Series]) -> Iterator[str]:
    yield f"# HELP sparkedge_{name} {meaning}"
    yield f"# TYPE sparkedge_{name} gauge"
    for labels, value in series:
        pairs = ",".join(f'{key}="{_escaped(str(text))}"' for key, text in labels.items())
        yield f"sparkedge_{name}{{{pairs}}} {value:.15g}" if pairs else f"sparkedge_{name} {value:.15g}"


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
