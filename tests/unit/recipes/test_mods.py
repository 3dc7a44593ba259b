"""Mods from the recipe's folder to the script that a container runs. Here bash runs it in a scratch folder."""

import os
import shutil
import subprocess

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry, Mods
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image import derived
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.images import Image
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import read_entries


@pytest.fixture
def registry(tmp_path):
    mod = tmp_path / "registry/mods/template"
    mod.mkdir(parents=True)
    (mod / "run.sh").write_text('#!/bin/bash\nset -e\ncp chat.jinja "$WORKSPACE_DIR/fixed.jinja"\n')
    (mod / "chat.jinja").write_text("{{ messages }}")
    (tmp_path / "registry/recipes/small").mkdir(parents=True)
    return tmp_path / "registry"


def read(registry, trust_mods=True, **changes):
    file = registry / "recipes/small/chat.yaml"
    file.write_text(yaml.safe_dump({"model": "a/b", "container": "image", "mods": ["mods/template"], **changes}))
    return read_entries([{"recipe": file, "trust_mods": trust_mods}])[0]


def apply(mods, workspace):
    workspace.mkdir()
    command = ["bash", "-c", derived.UNPACK_AND_APPLY, "mods", workspace / "mods", Mods.SCRIPT]
    return subprocess.run(command, input=mods.archive, cwd=workspace, capture_output=True, text=True, timeout=30)


def test_without_trust_the_scripts_are_named(registry):
    with pytest.raises(SparkedgeError, match=r"pre_exec 1 \(pip\), mods/template\. .*trust_mods: true") as refused:
        read(registry, "no", pre_exec=["pip install --index-url=hunter2 x"])
    assert "hunter2" not in str(refused.value)


def test_hooks_and_mods_run_in_order_and_only_when_applied(registry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (registry / "recipes/small/notes").mkdir()
    (registry / "recipes/small/notes/one").write_text("copied")
    hooks = [{"copy": "notes", "dest": "my notes"}, "test ! -e fixed.jinja && echo '{model}' > hooked"]
    entry = Entry.from_wire(read(registry, pre_exec=hooks).to_wire())
    assert not list(tmp_path.rglob("hooked")) and "{{" not in str(entry.to_wire())
    assert apply(entry.mods, tmp_path / "work").returncode == 0
    left = [(tmp_path / "work" / name).read_text() for name in ("my notes/one", "hooked", "fixed.jinja")]
    assert left == ["copied", "a/b\n", "{{ messages }}"]


@pytest.mark.parametrize("changes", [{"pre_exec": ["false"]}, {"mods": ["broken", "template"]}])
def test_the_first_failure_ends_the_build(registry, tmp_path, changes):
    (registry / "mods/broken").mkdir()
    (registry / "mods/broken/run.sh").write_text("exit 1\n")
    mods = read(registry, **changes).mods
    done = apply(mods, tmp_path / "work")
    assert (done.returncode, done.stdout) == (1, f"{Mods.STEP}{mods.names[0]}\n")


def test_the_fingerprint_follows_the_contents_alone(registry, tmp_path):
    first = read(registry)
    clone = shutil.copytree(registry, tmp_path / "clone")
    os.utime(clone / "mods/template/run.sh", (0, 0))
    assert read(clone).fingerprint == first.fingerprint
    assert (
        Entry.from_wire({**first.to_wire(), "mods": {**vars(first.mods), "archive": ""}}).fingerprint
        == first.fingerprint
    )
    (clone / "mods/template/chat.jinja").write_text("other")
    assert read(clone).fingerprint != first.fingerprint


def test_a_missing_mod_is_an_obstacle_that_says_where_it_belongs(registry):
    with pytest.raises(SparkedgeError, match="recipes/small/mods/absent"):
        read(registry, mods=["@eugr/absent"]).refuse_obstacles()


def test_a_folder_that_anybody_may_write_is_not_searched(registry):
    registry.chmod(0o777)
    assert read(registry).obstacles


@pytest.mark.parametrize(
    "changes",
    [{"mods": ["../../mods/template"]}, {"pre_exec": [{"copy": "/srv/data"}]}, {"pre_exec": [{"copy": "~/data"}]}],
)
def test_a_recipe_names_no_file_outside_its_folder(registry, changes):
    with pytest.raises(SparkedgeError, match="outside its own folder"):
        read(registry, **changes)


@pytest.mark.parametrize("link", ["mods/template/file", "mods/template", "mods"])
def test_no_link_leads_out_of_the_folder(registry, tmp_path, link):
    (registry / "mods/template/file").write_text("private")
    (registry / link).symlink_to((registry / link).rename(tmp_path / "elsewhere"))
    with pytest.raises(SparkedgeError, match="link"):
        read(registry)


def test_the_size_is_bounded(registry):
    (registry / "mods/template/wheel").write_bytes(bytes(4 * 2**20))
    with pytest.raises(SparkedgeError, match="more than 4 MiB"):
        read(registry)


def test_a_pinned_derived_image_is_not_derived_again(monkeypatch):
    monkeypatch.setattr(derived, "find_image", lambda reference: Image(reference, "sha256:0"))
    mods = Mods(["template"], "c" * 64, "")
    tag = derived.find_derived(Image("base", "sha256:1", content="b" * 12), mods).content
    assert tag == "sparkedge-mods:cccccccccccc-on-bbbbbbbbbbbb"
    assert derived.find_derived(Image("pinned", "sha256:" + "d" * 64, tags=(tag,)), mods).content == tag
