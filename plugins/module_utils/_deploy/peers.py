"""What the inventory's Sparks must agree on: one key, one commit for each model, and who leads a group."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._engine.key import key_digest
from .._engine.release import digest
from .._errors import SparkedgeError
from .._host.group import group_problems

Peers = Mapping[str, Mapping[str, Any]]  # host -> what spark_state says of it; empty where it did not answer


def check_key(key: str, is_new: bool, peers: Peers, left_out: Collection[str]) -> None:
    silent = [host for host, peer in peers.items() if not peer and host in left_out]
    if is_new and silent:
        raise SparkedgeError(
            f"{', '.join(silent)} did not answer and may already have the engine key. "
            "Bring it back, or set spark_vllm_api_key."
        )
    changing = any(peer.get("key_digest") not in (None, key_digest(key)) for peer in peers.values())
    if changing and left_out:
        raise SparkedgeError(
            f"This run would change the engine key and leaves out {', '.join(left_out)}. Run it without --limit."
        )


def shared_pins(peers: Peers) -> dict[str, Any]:
    """The weights that each source stands for. Where hosts differ, the first in the inventory wins."""
    return {source: pin for peer in reversed(list(peers.values())) for source, pin in peer.get("pins", {}).items()}


def ranked(entry: Mapping[str, Any], hosts: Sequence[str]) -> list[str]:
    """A group's nodes in the order in which they switch, so that the leader goes first."""
    if unknown := [node for node in entry["nodes"] if node not in hosts]:
        raise SparkedgeError(
            f"{entry['name']} names {', '.join(unknown)} in `nodes`. The Sparks are {', '.join(hosts)}."
        )
    return [host for host in hosts if host in entry["nodes"]]


def check_group(model: Mapping[str, Any], nodes: Sequence[Mapping[str, Any]], allow_tcp: bool) -> None:
    """Each node has `host`, `fabric`, `image_id` and `commit`."""
    if absent := [node["host"] for node in nodes if not node["fabric"]]:
        raise SparkedgeError(
            f"{model['name']} spans {', '.join(model['nodes'])}, but {', '.join(absent)} is not in this run or does "
            "not list it. Give every node the same entry, and run the playbook on all of them together."
        )
    ranks = model["vllm_args"].get("tensor_parallel_size", 1)
    if problems := group_problems(nodes, model["model_config"], ranks, allow_tcp):
        raise SparkedgeError("\n".join([f"{model['name']} cannot span these hosts:", *problems]))


def group_id(model: Mapping[str, Any], image_id: str | None, addresses: Sequence[str]) -> str:
    return digest([model["entry"], model["commit"], image_id, list(addresses)])
