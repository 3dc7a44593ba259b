"""Each model's port. A model keeps the one that it has, so reordering the inventory restarts nothing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import count

from ..._shared.errors import SparkedgeError
from ..._shared.model.entry import Entry
from ..._shared.model.planned import inner_ports, port_pair

FIRST_PORT = 8000
LAST_PORT = 65535


def assign_ports(
    entries: Sequence[Entry], kept: Mapping[str, int], busy: Collection[int], routed: Collection[int] = ()
) -> dict[str, int]:
    """`kept` is the deployed models' ports, and `busy` those that other programs hold.

    An edge may still send another model's requests to those in `routed`, so only a model that asks for one gets it.
    """
    chosen = {entry.name: entry.port for entry in entries if entry.port}
    for entry in (entry for entry in entries if entry.name in kept):
        # Its engine would still be there when the other model starts.
        for name in (name for name, port in chosen.items() if port == kept[entry.name] and name != entry.name):
            raise SparkedgeError(
                f"{name} asks for port {kept[entry.name]}, which {entry.name} has now. "
                f"Give {entry.name} a free `port` in a run of its own first."
            )
        chosen.setdefault(entry.name, kept[entry.name])
    for entry in entries:
        taken = {port for own in (*chosen.values(), *routed) for port in port_pair(own)}
        chosen.setdefault(entry.name, next(port for port in count(FIRST_PORT) if port not in taken))
    claimed: set[int] = set()
    for entry in entries:
        needed = [*port_pair(chosen[entry.name]), *inner_ports(entry, chosen[entry.name])]
        if (offset := max(needed) - needed[0]) + needed[0] > LAST_PORT:
            raise SparkedgeError(
                f"{entry.name} also uses its port plus {offset}: give it one up to {LAST_PORT - offset}."
            )
        for port in needed:
            if port in busy or port in claimed:
                holder = "another model" if port in claimed else "another program (see `ss -ltnp`)"
                raise SparkedgeError(
                    f"{entry.name} needs ports {' and '.join(map(str, needed))}, and {holder} holds {port}. Give the "
                    "model another `port`, or set spark_vllm_take_over if that is a vLLM that you set up by hand."
                )
            claimed.add(port)
    return chosen


def refuse_handover(ports: Mapping[str, int], kept: Mapping[str, int]) -> None:
    """For a run that leaves the edge out, which so keeps its routes."""
    holders = {port: name for name, port in kept.items()}
    for name, port in ports.items():
        if holders.get(port, name) != name:
            raise SparkedgeError(
                f"{name} asks for port {port}, to which the edge sends the requests for {holders[port]}. "
                "Run this with the edge, and with no --limit."
            )
