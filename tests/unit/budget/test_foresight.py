"""The plan judges the models that a run would, which after a rollback are not the inventory's."""

from dataclasses import replace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import Weights
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy import planning
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.preflight import foresee
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.rejections import rejection_lines
from tests.unit.budget.support import LLAMA, plan
from tests.unit.engine.conftest import make_release  # noqa: F401


@pytest.fixture
def sized(make_release, monkeypatch):  # noqa: F811
    monkeypatch.setattr(planning, "find_image", lambda _: None)

    def make(release_id, share):
        made = make_release(release_id, vllm_args={"gpu_memory_utilization": share, "max_model_len": 8192})
        made = replace(made, weights=Weights("c0ffee", LLAMA["model_config"], LLAMA["checkpoint_gib"]))
        made.save()
        return made

    return make


def foreseen(releases, tmp_path, peers):
    host = {"host": "one", "cache_dir": str(tmp_path), "gpu": False, "budget": {}, "take_over": None}
    return foresee(**host, update=False, peers=peers, models=[one.entry.to_wire() for one in releases])


@pytest.mark.parametrize("rolled_back", ["nowhere", "here", "on another Spark"])
def test_a_rejected_entry_is_judged_by_the_release_that_stays(sized, tmp_path, rolled_back):
    large, small, other, edited = sized("a-1", 0.6), sized("a-2", 0.2), sized("b-1", 0.2), sized("b-2", 0.5)
    State(current=[large.id, other.id], rejected=[small.id] if rolled_back == "here" else []).save()
    peers = {"two": {"rejected": [small.entry.fingerprint]}} if rolled_back == "on another Spark" else {}
    result = foreseen([small, edited], tmp_path, peers)
    assert plan(*result["models"])["verdict"] == ("fits" if rolled_back == "nowhere" else "refused")
    assert [note.split(",")[0] for note in result["notes"]] == ["a was rolled back from"] * (rolled_back != "nowhere")


def test_the_status_names_a_rejected_entry(sized):
    (line,) = rejection_lines([sized("a-2", 0.2)])
    assert "entry of a with org/model@main on vllm:1 was rolled back from" in line
