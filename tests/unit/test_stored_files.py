"""Today's code opens the files that each release left on the hosts of the `upgrade` scenario, and loses nothing.

The engine key is replaced, and its file `.env` is called `dot-env` here. The other keys never left the lab.
"""

import json
import shutil
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.layout import Layout, Memory, Record
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.files import read_document
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import (
    engine,
    grades,
    key,
    locks,
    measures,
    pauses,
    release,
    settings,
    state,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.workloads import registered
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image import ledger
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.trace import from_document
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.cache import RepoCache
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.manifest import Manifest
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import Tally

HERE = Path(__file__).parent
since_0_2_0 = pytest.mark.parametrize("left", ["release_0_2_0"], indirect=True)


@pytest.fixture(params=["release_0_1_0", "release_0_2_0"])
def left(request):
    return HERE / request.param


@pytest.fixture
def spark(left, tmp_path, monkeypatch):
    """A copy of the Spark's files, in which the code looks for them at the paths that it uses today."""
    root = shutil.copytree(left / "spark", tmp_path / "spark")
    (root / "etc/sparkedge/dot-env").rename(root / "etc/sparkedge/.env")
    for module, name in (
        (engine, "ENGINES"),
        (key, "KEY_FILE"),
        (ledger, "LEDGER"),
        (pauses, "PAUSES_FILE"),
        (release, "RELEASES"),
        (settings, "SETTINGS_FILE"),
        (state, "STAGED_FILE"),
        (state, "STATE_FILE"),
    ):
        monkeypatch.setattr(module, name, root / getattr(module, name).relative_to("/"))
    monkeypatch.setattr(locks, "RUNTIME", tmp_path)
    return root


@pytest.fixture
def edge(left, tmp_path):
    return Layout(shutil.copytree(left / "edge", tmp_path / "edge"))


def assert_holds(now, then):
    """A later release may add keys at any depth, but every stored value must be there."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys()
        for name, value in then.items():
            assert_holds(now[name], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


@contextmanager
def saved_whole(path):
    """The block must write the file again, with all that it held."""
    then = json.loads(path.read_text())
    del then["format"]
    for implied in ("counts_tokens", "orders_by_priority"):  # by the release's compose.yml
        then.get("entry", {}).pop(implied, None)
    path.unlink()
    yield
    assert_holds(json.loads(path.read_text()), then)


def test_the_state(spark):
    loaded = state.load_state()
    with saved_whole(state.STATE_FILE):
        loaded.save()


def test_the_staged_deployment(spark):
    loaded = state.load_staged()
    with saved_whole(state.STAGED_FILE):
        loaded.stage()


def test_the_settings(spark):
    loaded = settings.load_settings()
    with saved_whole(settings.SETTINGS_FILE):
        loaded.save()


def test_the_releases(spark):
    folders = list(release.RELEASES.iterdir())
    assert len(folders) >= 3
    for folder in folders:
        loaded = release.load_release(folder.name)
        with saved_whole(folder / "release.json"):
            loaded.save()


@since_0_2_0
def test_what_a_release_has_shown(spark):
    loaded = release.by_name(state.load_state().current)["chat"]
    assert_holds(asdict(grades.find_grades(loaded)), read_document(loaded.folder / "gate.json"))
    measured = read_document(loaded.folder / "measured.json")
    assert measures.find_measure(loaded).lowest_available_gib == measured["lowest_available_gib"] > 0


@since_0_2_0
def test_the_pauses(spark):
    loaded = pauses.load_pauses()
    assert loaded["embedder"].message == "Training"
    with saved_whole(pauses.PAUSES_FILE):
        pauses.save_pauses(loaded)


def test_a_running_engine_and_its_key(spark):
    loaded = engine.find_engine("chat-8000")
    with saved_whole(engine.ENGINES / "chat-8000.json"):
        loaded.saved()
    assert key.read_key() == "sk-only-for-this-test"
    assert loaded.key_digest == key.key_digest(key.read_key())  # or the next run would restart it


@pytest.mark.parametrize("repo", ["HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"])
def test_a_manifest_of_weights(spark, repo):
    cache = RepoCache(spark / "srv/huggingface/hub", repo)
    (path,) = cache.records.glob("*.json")
    loaded = Manifest.read(cache, path.stem)
    with saved_whole(path):
        loaded.write()


def test_the_pulled_images(spark):
    assert list(ledger.pulled_images().values()) == ["mirror.lab.internal:5000/standin:1"]


def test_the_guards_workloads(spark):
    folder = spark / "run/sparkedge/workloads"
    loaded = {workload.name: asdict(workload) for workload in registered(folder)}
    assert "chat-8000" in loaded and loaded.keys() == {path.stem for path in folder.iterdir()}
    for name, workload in loaded.items():
        assert_holds(workload, read_document(folder / f"{name}.json"))


def test_the_record_of_a_start(spark):
    stored = read_document(spark / "var/lib/sparkedge/starts/chat.json")
    assert len(from_document(stored).samples) == len(stored["samples"]) > 0


def test_the_edges_live_generation(edge):
    (path,) = edge.generations.glob("*/site.json")
    stored = json.loads(path.read_text())
    assert_holds(json.loads(Record.live(edge).to_json()), stored)


def test_the_edges_memory(edge):
    loaded = Memory.load(edge)
    with saved_whole(edge.state / "state.json"):
        loaded.save(edge)


@since_0_2_0
def test_the_token_counts(edge):
    (path,) = (edge.state / "usage").iterdir()
    stored = read_document(path)
    assert_holds(asdict(Tally.from_wire(stored)), stored)
