"""A model that spans hosts: whether its nodes fit together, and this host's place among them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._shared.errors import SparkedgeError
from ..._shared.model.planned import Member, PlannedModel
from ..._shared.model.wire import digest
from ..agent.release import Group
from ..host.fabric import Fabric
from ..host.group import Node, group_problems


def check_group(model: PlannedModel, nodes: Sequence[Node], allow_tcp: bool) -> None:
    if absent := [host for host in model.nodes if host not in {node.host for node in nodes}]:
        raise SparkedgeError(
            f"{model.name} spans {', '.join(model.nodes)}, but {', '.join(absent)} is not in this run or does "
            "not list it. Give every node the same entry, and run the playbook on all of them together."
        )
    config = model.weights.model_config if model.weights else None
    if problems := group_problems(nodes, config, model.entry.vllm_args.get("tensor_parallel_size", 1), allow_tcp):
        raise SparkedgeError("\n".join([f"{model.name} cannot span these hosts:", *problems]))


def form_group(
    model: PlannedModel, members: Mapping[str, Member], fabrics: Mapping[str, Fabric], allow_tcp: bool
) -> Group:
    nodes = []
    for host in model.nodes:
        theirs = members.get(host, Member()).models.get(model.name)
        if theirs and theirs.weights and host in fabrics and theirs.entry.fingerprint == model.entry.fingerprint:
            image = members[host].images[model.name]
            nodes.append(Node(host, fabrics[host], image.content or image.id, theirs.weights.commits))
    check_group(model, nodes, allow_tcp)
    own, addresses = nodes[model.rank], [str(node.fabric.address) for node in nodes]
    interfaces = [own.fabric.interface, *(twin.interface for twin in own.fabric.twins)]
    return Group(digest([model.entry.fingerprint, own.commit, own.image, addresses]), model.rank, addresses, interfaces)
