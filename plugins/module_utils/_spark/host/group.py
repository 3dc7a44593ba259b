"""Whether several hosts can serve one model together. Each problem here would otherwise show as a hang in NCCL."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from .fabric import Fabric

SPLIT_HEADS = ("num_attention_heads", "n_head", "linear_num_key_heads", "linear_num_value_heads", "mamba_num_heads")
KV_HEADS = "num_key_value_heads"


@dataclass(frozen=True)
class Node:
    host: str
    fabric: Fabric
    image: str | None = None  # its content
    commit: str | None = None


def group_problems(
    nodes: Sequence[Node], model_config: Mapping[str, Any] | None, tensor_parallel_size: int, allow_tcp: bool
) -> list[str]:
    return [
        *(list(_dead_links(nodes)) or [*_address_problems(nodes), *_transport_problems(nodes, allow_tcp)]),
        *_differing(nodes, "MTUs", _mtu, "Set the same MTU on every node, 9000 for RoCE."),
        *_differing(
            nodes,
            "images",
            lambda node: node.image,
            "Set spark_vllm_update to pull the tag again, or copy a local build with `docker save` and `docker load`.",
        ),
        *_differing(nodes, "commits", lambda node: node.commit, "Run the playbook on all the nodes together."),
        *_head_problems(model_config or {}, tensor_parallel_size),
    ]


def _dead_links(nodes: Sequence[Node]) -> Iterator[str]:
    for node in nodes:
        fabric = node.fabric
        if not fabric.link_up:
            yield f"The link {fabric.interface} on {node.host} is down. Check the cable and its other end."
        elif not fabric.address:
            yield (
                f"{fabric.interface} on {node.host} has no IPv4 address. "
                "Give each node fabric addresses, and the role writes them to netplan."
            )


def _address_problems(nodes: Sequence[Node]) -> Iterator[str]:
    addresses = [IPv4Address(node.fabric.address) for node in nodes]
    listing = ", ".join(f"{node.host} has {address}" for node, address in zip(nodes, addresses))
    networks = [IPv4Network(node.fabric.network) for node in nodes]
    if len(set(addresses)) < len(addresses):
        yield f"Two nodes have the same fabric address: {listing}. Give each its own."
    elif not all(address in network for address in addresses for network in networks):
        yield f"The nodes are not on one subnet, so their traffic would leave the fabric: {listing}."


def _transport_problems(nodes: Sequence[Node], allow_tcp: bool) -> Iterator[str]:
    on_tcp = [node for node in nodes if not node.fabric.roce_devices]
    if on_tcp and not allow_tcp:
        causes = " ".join(f"On {node.host}: {node.fabric.why_tcp}" for node in on_tcp)
        yield (
            f"Traffic between the nodes would fall back to TCP, which is several times slower under load. {causes} "
            "Repair that, or set spark_vllm_allow_tcp to true."
        )
    else:
        yield from _differing(
            nodes,
            "numbers of usable RoCE devices",
            lambda node: str(len(node.fabric.roce_devices)),
            "NCCL needs the same transport at both ends: set the nodes' fabric up alike.",
        )


def _mtu(node: Node) -> str:
    mtus = [node.fabric.mtu, *(twin.mtu for twin in node.fabric.twins)]
    return " and ".join(map(str, dict.fromkeys(mtus)))


def _differing(nodes: Sequence[Node], what: str, value_of: Callable[[Node], str | None], fix: str) -> Iterator[str]:
    # In check mode an image that is still to be pulled has no content.
    values = {node.host: value for node in nodes if (value := value_of(node))}
    if len(set(values.values())) > 1:
        yield f"The {what} differ: {', '.join(f'{host} has {value}' for host, value in values.items())}. {fix}"


def _head_problems(model_config: Mapping[str, Any], ranks: int) -> Iterator[str]:
    config = model_config.get("text_config") or model_config
    if _splits(config, ranks):
        return
    counts = ", ".join(f"{key} is {config[key]}" for key in (*SPLIT_HEADS, KV_HEADS) if config.get(key))
    sizes = ", ".join(str(size) for size in range(1, 9) if _splits(config, size))
    yield f"The model's heads do not divide among {ranks} ranks: {counts}. A tensor_parallel_size of {sizes} would."


def _splits(config: Mapping[str, Any], ranks: int) -> bool:
    kv_heads = config.get(KV_HEADS)
    # With fewer KV heads than ranks, vLLM copies each to an equal number of ranks.
    if isinstance(kv_heads, int) and kv_heads % ranks and ranks % kv_heads:
        return False
    return all(config[key] % ranks == 0 for key in SPLIT_HEADS if isinstance(config.get(key), int))
