"""What a step has to work with: the hosts' variables, and the modules on its own host."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..module_utils._shared.coerce import as_bool
from ..module_utils._shared.model.wire import Wire
from ._output import poll_seconds


@dataclass(frozen=True)
class Task:
    own: Callable[[str], Any]  # a variable's value, or None where it is not set
    of: Callable[[str, str], Any]  # the same on another host, where only the inventory and results are seen
    call: Callable[[str, Callable[[Wire], Wire]], Wire]  # a module, with its arguments for each poll's `rejoin`
    names: Collection[str] = ()  # of the variables that are set
    is_dry: bool = False

    def __getitem__(self, name: str) -> Any:
        return self.own(name)

    @property
    def host(self) -> str:
        return str(self["inventory_hostname"])

    def flag(self, name: str) -> bool:
        return as_bool(self[name] or False, name)

    def text(self, name: str) -> str:
        return str(self[name] or "").strip()

    def setting_of(self, host: str, name: str) -> Any:
        """For work that is delegated. This host's value stands for the role's default."""
        theirs = self.of(host, name)
        return self[name] if theirs is None else theirs

    def results(self, name: str, hosts: list[str] | None = None) -> dict[str, Wire]:
        """What each host has registered, by default those of this play."""
        found = {host: self.of(host, name) for host in (self["ansible_play_hosts"] if hosts is None else hosts)}
        return {host: result for host, result in found.items() if result and not result.get("skipped")}

    def items(self, name: str) -> list[Wire]:
        """The results of a loop that this host has registered."""
        return [result for result in (self[name] or {}).get("results", ()) if not result.get("skipped")]

    def on_spark(self, name: str, /, **arguments: object) -> Wire:
        return self.call("spark_step", lambda more: _step(name, {"wait": poll_seconds(), **arguments, **more}))

    def on_edge(self, name: str, /, **arguments: object) -> Wire:
        return self.call("edge_step", lambda _: _step(name, arguments))

    def module(self, name: str, /, **arguments: object) -> Wire:
        """One of the public modules. An argument that is None is left out."""
        given = {option: value for option, value in arguments.items() if value is not None}
        return self.call(name, lambda more: {**given, **more})


def _step(name: str, arguments: Wire) -> Wire:
    return {"name": name, "arguments": json.dumps(arguments, default=str)}
