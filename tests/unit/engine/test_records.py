"""Damage that the lab's table does not reach: two faults at once, and files that its Spark lacks."""

import errno
import os
import shutil
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.copies import copy_of, write_kept
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.module import finish
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent import key, pauses, records, release
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.engine import (
    SERVING,
    Engine,
    known_engines,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.state import State, Target, load_state
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.host import installed

FILES = {"KEY_FILE": key, "STAGED_KEY_FILE": key, "PAUSES_FILE": pauses, "INSTALLED_FILE": installed}


@pytest.fixture
def spark(make_release, monkeypatch, tmp_path):
    """One model serves, after a change. `mend` does what the supervisor does, and returns its incident."""
    for name, value in list(vars(records).items()):
        if name.endswith("_FILE") or name in ("LEDGER", "RELEASES"):
            for module in (records, FILES.get(name, records)):
                monkeypatch.setattr(module, name, tmp_path / value.name)
    incidents = []
    monkeypatch.setattr(records, "record", lambda _kind, _subject, summary: incidents.append(summary))
    monkeypatch.setattr(records, "make_room", lambda: None)
    monkeypatch.setattr(records, "registered", lambda: [SimpleNamespace(name="chat-8000")])
    monkeypatch.setattr(Engine, "is_alive", lambda _: spark.is_alive)
    state = State()
    for release_id in ("chat-1", "chat-2"):
        state.advance(Target([make_release(release_id).id]))
        state.save()
    Engine("chat", 8000, "chat-2", "", SERVING).saved()

    def mend():
        records.mend_records(records.lasting_records())
        return incidents.pop() if incidents else ""

    spark = SimpleNamespace(mend=mend, is_alive=True)
    return spark


def test_a_key_that_is_cut_short_anywhere_is_never_taken_for_the_key(spark):
    key.write_key("sk-old")
    key.stage_key("sk-0123456789")
    whole = key.STAGED_KEY_FILE.read_bytes()
    for length in range(len(whole) - 1):
        key.STAGED_KEY_FILE.write_bytes(whole[:length])
        assert key.staged_key() == "sk-0123456789"
        assert spark.mend() == f"{key.STAGED_KEY_FILE} was damaged, and is back from its copy."
    assert (key.STAGED_KEY_FILE.read_bytes(), key.STAGED_KEY_FILE.stat().st_mode & 0o777) == (whole, 0o600)
    key.stage_key("sk-old")
    assert (spark.mend(), key.staged_key()) == ("", "sk-old")


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "models": {"chat": 3}}', "\0" * 40])
def test_a_damaged_pause_stays_in_force_and_with_no_copy_holds_nothing_up(spark, text):
    pauses.save_pauses({"chat": pauses.Pause(1.0, "Back soon.")})
    pauses.PAUSES_FILE.write_text(text)
    assert pauses.find_pause("chat").message == "Back soon."
    copy_of(pauses.PAUSES_FILE).unlink()
    assert pauses.find_pause("chat") is None
    assert spark.mend() == f"{pauses.PAUSES_FILE} was damaged, and is set aside."


def test_a_releases_whole_folder_comes_back(spark):
    assert spark.mend() == ""
    shutil.rmtree(release.RELEASES / "chat-2")
    assert load_state().current == ["chat-2"]
    assert "chat-2/release.json was missing, and is back" in spark.mend()
    assert (release.RELEASES / "chat-2/release.json").stat().st_mode & 0o777 == 0o600


def test_a_lost_earlier_release_holds_nothing_up(spark):
    (release.RELEASES / "chat-1/release.json").write_text("")
    spark.mend()
    assert (load_state().current, load_state().last_good, load_state().earlier()) == (["chat-2"], [], {})


def test_the_engine_of_a_lost_release_stays_until_its_owner_stops_it(spark):
    (release.RELEASES / "chat-2/release.json").write_text("")
    spark.mend()
    with pytest.raises(SparkedgeError, match="systemctl stop 'sparkedge-engine@chat-"):
        release.by_name(load_state().current)
    spark.is_alive = False
    spark.mend()
    assert (known_engines(), load_state().current) == ([], [])


def test_a_newer_format_is_no_damage(spark, tmp_path):
    (tmp_path / "state.json").write_text('{"format": 2}')
    with pytest.raises(SparkedgeError, match="Upgrade"):
        spark.mend()
    assert (tmp_path / "state.json").read_text() == '{"format": 2}'


def test_an_installed_file_is_missed_until_it_is_removed_on_purpose(spark, tmp_path):
    (file := tmp_path / "fabric.yaml").write_text("network: {}\n")
    installed.note_installed([file])
    assert installed.spoilt_files() == []
    file.write_text("net")
    assert installed.spoilt_files() == [file]
    installed.note_installed([], removed=[file])
    assert installed.spoilt_files() == []


def test_a_full_disk_is_named_and_leaves_the_record_as_it_was(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_kept(file := tmp_path / "record", "old")
    monkeypatch.setattr(os, "fsync", no_space)
    said = []
    finish(SimpleNamespace(fail_json=lambda msg: said.append(msg)), lambda: write_kept(file, "new"))
    assert said == [f"The disk that holds {file} is full. Free some space on it, and run this again."]
    assert (file.read_text(), copy_of(file).read_text()) == ("old", "old")
