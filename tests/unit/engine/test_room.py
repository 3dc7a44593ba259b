"""Who makes way for an on-demand model, and what the budget asks of such models."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.budget import budget
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.room import Awake, making_room
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models

CONFIG = {"model_type": "llama", "num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 128}


@pytest.mark.parametrize(
    ("needed", "leaving"), [(20, []), (21, ["old"]), (51, ["old", "recent"]), (200, ["old", "recent"])]
)
def test_the_least_recently_used_leave_until_the_budgets_fit(needed, leaving):
    awake = [Awake("recent", 50, 1, 500, 60), Awake("old", 30, 400, 500, 60)]
    assert [one.engine for one in making_room(needed, 100, awake)] == leaving


@pytest.mark.parametrize(
    ("unused", "served", "leaves"), [(0, 299, False), (0, 301, True), (29, 40, False), (31, 40, True)]
)
def test_a_busy_model_serves_for_as_long_as_it_took_to_start(unused, served, leaves):
    assert Awake("chat", 50, unused, served, 300).has_had_its_turn == leaves


def forecast(**shares):
    models = [
        {
            "name": name,
            "on_demand": name != "resident",
            "model_config": CONFIG,
            "checkpoint_gib": 1,
            "vllm_args": {"gpu_memory_utilization": share, "max_model_len": 1024},
        }
        for name, share in shares.items()
    ]
    return budget({"models": models, "total_gib": 121.7, "enforce": False})


def test_the_budget_holds_the_residents_and_any_one_other():
    plan = forecast(resident=0.1, large=0.6, small=0.1, middle=0.5)
    assert (plan["verdict"], [one["name"] for one in plan["models"]]) == (
        "fits",
        ["resident", "large", "small", "middle"],
    )
    assert "middle takes 60.9 GiB, and can run beside small." in " ".join(plan["report"].split())
    assert forecast(resident=0.35, small=0.1, large=0.6)["verdict"] == "refused"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"idle_minutes": 5}, "needs `on_demand: true`"),
        ({"on_demand": "yes", "idle_minutes": "30m"}, "a number above 0"),
        ({"on_demand": True, "idle_minutes": 0}, "a number above 0"),
        ({"on_demand": True, "nodes": ["a", "b"]}, "always resident"),
        ({"enabled": "no"}, "run pause.yml"),
    ],
)
def test_an_entry_that_cannot_work_says_why(keys, cause):
    with pytest.raises(SparkedgeError, match=cause):
        resolve_models([{"repo": "org/model", "image": "vllm:1", **keys}], {})
