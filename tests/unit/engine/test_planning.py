"""When a running release stays, and what a change has to fetch."""

from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import Member, PlannedModel
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy import compose, planning
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.options import Host
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights import presence

HOST = Host("one", "key", Path("/hub"), gpu=True, fabrics={}, allow_tcp=False)


@pytest.fixture
def deployed(make_release, monkeypatch):
    monkeypatch.setattr(planning, "find_image", lambda image: True)
    draft = make_release("chat-0")
    text = compose.render_compose(draft, HOST.cache_dir, HOST.gpu)
    release = replace(draft, id=compose.release_id(draft.entry, text))
    release.save()
    (release.folder / "compose.yml").write_text(text)
    return release


def plan(deployed, host=HOST, port=8000, update=False, **changes):
    planner = planning.Planner(host, Deployment(["one"], {}), {})
    return planner.plan(replace(deployed.entry, **changes), port, deployed, update)


def test_a_release_stays_though_a_newer_collection_would_write_it_differently(deployed, monkeypatch):
    monkeypatch.setitem(compose.ENVIRONMENT, "ADDED_LATER", "1")
    assert plan(deployed).kept_release == deployed.id
    assert plan(deployed, published_speed={"note": "reworded"}, accept_risk=True).kept_release == deployed.id


@pytest.mark.parametrize(
    "change",
    [
        {"env": {"A": "1"}},
        {"image": "vllm:2"},
        {"port": 8001},
        {"update": True},
        {"host": replace(HOST, gpu=False)},
        {"host": replace(HOST, cache_dir=Path("/elsewhere"))},
    ],
    ids=lambda change: next(iter(change)),
)
def test_what_reaches_the_engine_makes_a_new_release(deployed, change):
    assert plan(deployed, **change).kept_release == ""


def test_a_compose_file_that_was_edited_is_written_again(deployed):
    (deployed.folder / "compose.yml").write_text("edited")
    assert plan(deployed).kept_release == ""


def test_a_new_load_format_asks_for_its_files(deployed, monkeypatch):
    monkeypatch.setattr(presence, "snapshot_is_whole", lambda cache, repo, commit, include, _: not include)
    assert not plan(deployed).needs_files
    assert plan(deployed, vllm_args={"load_format": "mistral"}).needs_files


def test_a_planned_model_crosses_ansible_whole(deployed):
    model = plan(deployed)
    assert PlannedModel.from_wire(model.to_wire()) == model


def test_images_are_joined_by_name(deployed):
    models = [plan(deployed, name=name).to_wire() for name in "ab"]
    image = {"name": "b", "id": "1", "vllm_version": "1", "command": []}
    assert Member.from_wire(models, [image]).images["b"].id == "1"
