"""The Sparks' memory and requests, over the link of spark-watch, which outlasts a starved host."""

from __future__ import annotations

import shlex
import time
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Any

from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from .collection import link, recording, screen

INTERVAL_SECONDS = 1
GRAPH_ROWS = 8
FIGURES = {"running": "Running", "waiting": "Waiting", "tokens_per_second": "Tok/s"}


class Spark:
    def __init__(self, reach: Mapping[str, Any]) -> None:
        self.name = str(reach["name"])
        own = {"-l": reach["user"], "-p": reach["port"], "-i": reach["key"]}
        ssh = ["ssh", *shlex.split(reach["options"]), *(f"{flag}{value}" for flag, value in own.items() if value)]
        self.link = link.Link(reach["host"], [] if reach["is_local"] else ssh)
        self.readings: deque[recording.Reading] = deque(maxlen=1000)

    def look(self) -> None:
        self.readings.append(self.link.look()._replace(host=self.name))

    def facts(self) -> dict[str, Any]:
        models = [{key: one.get(key) for key in ("name", "state", "load")} for one in self.link.models]
        return {**self.readings[-1]._asdict(), "models": models}

    def picture(self, width: int) -> Group:
        headings = (Column(title, justify="right") for title in FIGURES.values())
        table = Table("Model", "State", *headings, box=None, pad_edge=False)
        for model in self.facts()["models"]:
            figures = (str((model["load"] or {}).get(name, "-")) for name in FIGURES)
            table.add_row(Text(model["name"]), Text(model["state"]), *figures)
        graph = screen.graph(list(self.readings)[screen.MARGIN - width :], GRAPH_ROWS) if len(self.readings) > 1 else []
        lines = [screen.describe(self.readings[-1]), self.link.complaint, *graph]
        return Group(*(Text(line, no_wrap=True) for line in lines if line), table if table.rows else Text(), Text())


def watch(reaches: Sequence[Mapping[str, Any]], is_quiet: bool) -> list[dict[str, Any]]:
    """Returns the last readings."""
    console, sparks = Console(quiet=is_quiet), list(map(Spark, reaches))
    with ExitStack() as stack, suppress(KeyboardInterrupt), ThreadPoolExecutor() as pool:
        for spark in sparks:
            stack.enter_context(closing(spark.link))
        live = stack.enter_context(Live(console=console, auto_refresh=False))
        while True:
            list(pool.map(Spark.look, sparks))
            live.update(Group(*(spark.picture(console.width) for spark in sparks)), refresh=True)
            if is_quiet or not console.is_terminal:
                break
            time.sleep(INTERVAL_SECONDS)
    return [spark.facts() for spark in sparks if spark.readings]
