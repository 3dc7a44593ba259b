"""The promise about changes, held by clients while the fleet changes. SOAK_SEED repeats a walk.

tests/simulation makes far more of them. SOAK_CHANGES sets the length of this one.
"""

import os
import random

import pytest

LENGTH = int(os.environ.get("SOAK_CHANGES") or 4)
CHANGES = ("update", "add", "remove", "rename", "reorder", "move_alias", "move_port", "change_key", "on_demand")
# A run is killed so many seconds after it has printed one of these.
MOMENTS = ("Prepare the Sparks", "Ready the edge", "Switch one Spark", "Prove the path", "Publish the endpoint")


@pytest.mark.core
def test_the_hardest_changes(watched, groups):
    with watched(seed=1) as walk:
        walk.change("rename", fails_on=groups["spark"][1])
        walk.change("change_key", cut_at=("Prove the path", 0))
        walk.change("move_alias")
        walk.roll_back()


def test_a_random_walk(watched, groups):
    seed = int(os.environ.get("SOAK_SEED") or random.randrange(10**6))
    dice = random.Random(seed)
    kinds = dice.choices([*CHANGES, "roll_back", "roll_back"], k=LENGTH)
    with watched(seed) as walk:
        for kind in kinds:
            fate = dice.choices(["ends", "fails", "is killed"], [5, 2, 3])[0]
            cut_at = (dice.choice(MOMENTS), dice.uniform(0, 3)) if fate == "is killed" else None
            if kind == "roll_back":
                walk.roll_back(cut_at)
            else:
                walk.change(kind, dice.choice(groups["spark"]) if fate == "fails" else None, cut_at)
