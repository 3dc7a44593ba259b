"""The models that an owner asks for, and the ways in which they edit them."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Replica
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import port_pair
from tests.simulation.spark import make_release

MODELS, ALIASES = ("a", "b", "c", "d"), ("default", "fast")
EDITS = ("update", "add", "remove", "rename", "reorder", "alias", "swap_ports", "move_host", "on_demand")


@dataclass(frozen=True)
class Model:
    name: str
    aliases: tuple = ()
    version: int = 0
    port: int = None
    engine_names: tuple = None  # as release 0.1.0 started it
    on_demand: bool = False

    @cached_property
    def id(self):
        return f"{self.name}-{self.version}.{self.port}.{self.engine_names is None}+{self.aliases}{self.on_demand}"


@cache
def release_of(model):
    return make_release(model.id, model.port, on_demand=model.on_demand)


@cache
def replica_of(model, is_paused=False):
    return Replica(
        name=model.name,
        served_names=[model.name, *model.aliases],
        adapters=[],
        task="generate",
        rank=0,
        ports=list(port_pair(model.port)),
        engine_names=None if model.engine_names is None else list(model.engine_names),
        release=model.id,
        max_model_len=None,
        enabled=True,
        on_demand=model.on_demand,
        is_paused=is_paused,
        engine="vllm",
    )


def edited(deployed, kind, dice):
    """Each host's models after one edit. It gives each alias to one model, and asks for a port only on purpose."""
    asked = {host: [replace(one, port=None) for one in own] for host, own in deployed.items()}
    names = sorted({one.name for own in asked.values() for one in own})
    name, host, unused = dice.choice(names), dice.choice(list(asked)), [one for one in MODELS if one not in names]
    holders = {alias: one.name for own in reversed(asked.values()) for one in own for alias in one.aliases}

    def change(how):
        for key, own in asked.items():
            asked[key] = [how(one, old) if one.name == name else one for one, old in zip(own, deployed[key])]

    if kind == "update":
        change(lambda one, _: replace(one, version=one.version + 1))
    elif kind == "add" and unused:
        for own in dice.sample(list(asked.values()), dice.randint(1, len(asked))):
            own.append(Model(unused[0]))
    elif kind in ("remove", "move_host") and len(names) > 1:
        moving = [one for own in asked.values() for one in own if one.name == name][:1]
        asked = {key: [one for one in own if one.name != name] for key, own in asked.items()}
        asked[host] += moving if kind == "move_host" else []
    elif kind == "rename" and unused:
        keeps_port = dice.random() < 0.3
        change(lambda one, old: replace(one, name=unused[0], port=old.port if keeps_port else None))
    elif kind == "on_demand":
        change(lambda one, _: replace(one, on_demand=one.on_demand != (dice.random() < 0.7)))
    elif kind == "reorder":
        dice.shuffle(asked[host])
    elif kind == "swap_ports":
        ports = dice.choice([[one.port for one in reversed(deployed[host])], [dice.randrange(8000, 8005)]])
        asked[host][: len(ports)] = [replace(one, port=port) for one, port in zip(asked[host], ports)]
    names = sorted({one.name for own in asked.values() for one in own})
    holders = {alias: holders[alias] if holders.get(alias) in names else dice.choice(names) for alias in ALIASES}
    if kind == "alias":
        holders[dice.choice(ALIASES)] = dice.choice(names)
    return {
        key: [replace(one, aliases=tuple(alias for alias in ALIASES if holders[alias] == one.name)) for one in own]
        for key, own in asked.items()
    }
