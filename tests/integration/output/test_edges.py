"""What a run concludes about former edges, and the backup's file through real Ansible."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.backup import read_backup
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.identity import Identity
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.keys import Keyring
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.settings import Client
from ansible_collections.sparkedge.inference.plugins.plugin_utils._edges import Edges
from lab.system import CHECKOUT

CHAT = {"name": "chat", "served_names": [], "task": "generate", "rank": 0, "ports": [8000]}


def run_of(remembered, edges, served=(), inventory=(), has_site=False, models=(CHAT,), spark=(), **own):
    """A run whose edges in `served` have published, after an answer from every host of the inventory."""
    known = {"names": remembered, "has_site": has_site, "has_keys": False}
    hosts = ["spark", *edges, *inventory]
    published = {
        "edge_nginx_summary": {"url": "https://edge"},
        "__edge_nginx_site": {"generation": "ab12"},
        "__edge_nginx_asked": {"results": [{"item": host, "keyring": {}} for host in hosts]},
    }
    theirs = {"spark": {"__spark_vllm_staged": {"changed": False}, **dict(spark)}, **dict.fromkeys(served, published)}
    survey = {"results": [{"item": "spark", "address": "10.0.0.1", "models": list(models), "edges": known}]}
    own.update(spark_vllm_hosts=["spark"], spark_vllm_edge_hosts=edges, groups={"all": hosts})
    return Edges({**own, "__spark_vllm_survey": survey}.get, lambda host: theirs.get(host, {}).get)


@pytest.mark.parametrize(
    ("remembered", "models", "spark", "expected"),
    [
        (None, [], {}, True),
        ([], [CHAT], {}, True),
        (None, [CHAT], {}, False),
        (None, [], {"spark_vllm_api_key": "sk-mine"}, False),
        (None, [], {"spark_vllm_take_over": "/home/me/vllm"}, False),
    ],
    ids=["new", "new, with the edge in a later run", "of an earlier release", "a given key", "taken over"],
)
def test_the_first_key_is_made_unless_clients_may_have_the_engines(remembered, models, spark, expected):
    assert run_of(remembered, ["new"], models=models, spark=spark).makes_first_key() is expected


def test_a_spark_that_release_0_2_0_made_an_edge_is_retired():
    run = run_of(None, ["new"], served=["new"], has_site=True)
    assert run.retirements() == [{"host": "spark", "has_moved": True, "spared": ["ab12"]}]


def test_a_former_edge_is_left_alone_and_remembered_until_every_edge_serves():
    run = run_of(["old"], ["new", "other"], served=["new"], inventory=["old"])
    assert (run.retirements(), run.edges_to_remember()) == ([], ["new", "old"])


@pytest.mark.parametrize(("outcome", "expected"), [({}, ["new"]), ({"unreachable": True}, ["new", "old"])])
def test_a_former_edge_is_forgotten_once_its_site_is_off(outcome, expected):
    retired = {"__sparkedge_retired": {"results": [{"item": {"host": "old"}, **outcome}]}}
    run = run_of(["old", "unlisted"], ["new"], served=["new"], inventory=["old"], **retired)
    assert [one["host"] for one in run.retirements()] == ["old"]
    assert run.edges_to_remember() == expected


def test_with_no_edge_left_a_spark_loses_its_site_and_keeps_its_keys():
    assert run_of(["spark"], [], has_site=True).retirements() == [{"host": "spark", "has_moved": False, "spared": []}]
    assert run_of([], [], has_site=True).retirements() == []  # Its owner runs the role by itself.


def test_a_backup_is_private_ignored_by_git_and_never_replaces_another_identity(tmp_path):
    def back_up(keyring):
        task = {"sparkedge.inference.edge_backup": {"file": "sparkedge-backup.json", "save": "found"}}
        found = {"ansible.builtin.set_fact": {"found": {"keyring": Identity(keyring).pack()}}}
        play = [{"hosts": "localhost", "gather_facts": False, "tasks": [found, task]}]
        (tmp_path / "play.json").write_text(json.dumps(play))
        command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "localhost,", tmp_path / "play.json"]
        subprocess.run(
            command, cwd=CHECKOUT, env={**os.environ, "PWD": str(project)}, stdin=subprocess.DEVNULL, check=True
        )
        return {read_backup(path)["localhost"].keyring for path in project.glob("sparkedge-private/*.json")}

    project = tmp_path / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    first, afresh = (Keyring((Client("bob", f"sk-{word}", is_key_made=True),)) for word in ("first", "afresh"))
    later = first.revoking(["sk-leaked"])
    assert [back_up(keyring) for keyring in (first, later, afresh)] == [{first}, {later}, {later, afresh}]
    assert {path.stat().st_mode & 0o777 for path in project.glob("*/*.json")} == {0o600}
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=project)
