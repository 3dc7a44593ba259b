"""Seeded sequences of lists, edges that are off, rebuilt edges and old backups."""

import random

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.keys import restored, settled
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.variables import parse

NAMES = ("default", "ann", "bob", "eve")


def run(edges, hosts, names):
    """One edge after another. With no names, the list is not set."""
    clients = names and [{"name": name} for name in names]
    settings = parse({"domain": "edge.test", "engine_key": "sk-engine", "clients": clients, "makes_first_key": True})
    for host in hosts:
        edges[host] = settled(edges[host], [edges[one] for one in hosts if edges[one]], settings)[0]


@pytest.mark.parametrize("seed", range(200))
def test_a_listed_name_keeps_its_key_and_a_revoked_key_never_returns(seed):
    chance, edges = random.Random(seed), [None] * 3
    run(edges, [0, 1, 2], None)
    current, revoked, backups = edges[0].made, set(), [edges[0]]
    for _ in range(25):
        # The first edge is always on, so somebody knows all that has happened.
        hosts = [0, *chance.sample([1, 2], chance.randint(0, 2))]
        chance.shuffle(hosts)
        victim, mishap = chance.choice([1, 2]), chance.choice(["none", "none", "rebuilt", "restored"])
        if mishap == "rebuilt":
            edges[victim] = None
        elif mishap == "restored":
            victim = chance.randrange(3)
            edges[victim] = restored(edges[victim], [chance.choice(backups)])
        names = chance.choice([None, chance.sample(NAMES, chance.randint(1, 4))])
        run(edges, hosts, names)
        made = edges[0].made
        assert set(made) == set(names or current)
        assert all(edges[host].made == made for host in hosts)
        assert all(made[name] == key for name, key in current.items() if name in made)
        assert not revoked & set(made.values()) and "sk-engine" not in made.values()
        revoked |= set(current.values()) - set(made.values())
        current = made
        backups.append(edges[0])
