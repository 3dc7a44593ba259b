"""What a run concludes about hosts that were edges, and the backup's file."""

import json
import subprocess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.backup import read_backup
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.identity import Identity
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.keys import Keyring
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.settings import Client
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment
from ansible_collections.sparkedge.inference.plugins.plugin_utils._rollout.memory import EdgeMemory
from ansible_collections.sparkedge.inference.plugins.plugin_utils._run import IDENTITIES
from ansible_collections.sparkedge.inference.plugins.plugin_utils._steps import edge, team
from tests.unit.steps.support import CHAT, surveyed, task_on

SERVED = {"new": {"generation": "ab12", "heard": ["spark", "old", "new"]}}


def spark(remembered, has_site=False, models=(CHAT,)):
    return {"address": "10.0.0.1", "models": list(models), "edges": {"names": remembered, "has_site": has_site}}


def memory(remembered, edges, has_site=False):
    found = Deployment.from_wire({"spark": spark(remembered, has_site)})
    return EdgeMemory(found, edges, ["spark", "old", *edges], ["spark"])


@pytest.mark.parametrize(
    ("remembered", "models", "settings", "expected"),
    [
        (None, [], {}, True),
        ([], [CHAT], {}, True),
        (None, [CHAT], {}, False),
        (None, [], {"spark_vllm_api_key": "sk-mine"}, False),
        (None, [], {"spark_vllm_take_over": "/home/me/vllm"}, False),
    ],
    ids=["new", "new, with the edge in a later run", "of an earlier release", "a given key", "taken over"],
)
def test_the_first_key_is_made_unless_clients_may_have_the_engines(remembered, models, settings, expected):
    def call(_, arguments):
        return {"makes": json.loads(arguments({})["arguments"])["values"]["makes_first_key"]}

    shared = {**surveyed(spark=spark(remembered, models=models)), "__sparkedge_uses_groups": True}
    task = task_on("new", {"spark": settings}, call, edge_nginx_hosts=["new"], spark_vllm_edge_hosts=["new"], **shared)
    assert edge.serve(task)["makes"] is expected


def test_a_spark_that_release_0_2_0_made_an_edge_is_retired():
    assert memory(None, ["new"], has_site=True).retirements(SERVED) == {
        "spark": {"has_moved": True, "spared": ["ab12"]}
    }


def test_a_former_edge_is_left_alone_and_remembered_until_every_edge_serves():
    known = memory(["old"], ["new", "other"])
    assert (known.retirements(SERVED), known.to_remember(SERVED, [])) == ({}, ["new", "old"])


@pytest.mark.parametrize(("retired", "expected"), [(["old"], ["new"]), ([], ["new", "old"])])
def test_a_former_edge_is_forgotten_once_its_site_is_off(retired, expected):
    known = memory(["old", "unlisted"], ["new"])
    assert (list(known.retirements(SERVED)), known.to_remember(SERVED, retired)) == (["old"], expected)


def test_with_no_edge_left_a_spark_loses_its_site_and_keeps_its_keys():
    assert memory(["spark"], [], has_site=True).retirements({}) == {"spark": {"has_moved": False, "spared": []}}
    assert memory([], [], has_site=True).retirements({}) == {}  # Its owner runs the role by itself.


def test_a_backup_is_private_ignored_by_git_and_never_replaces_another_identity(tmp_path, monkeypatch):
    def back_up(keyring):
        found = {IDENTITIES: {"identity": Identity(keyring).pack()}}
        team.back_up(task_on("edge", {"edge": found}, edge_nginx_backup_file="sparkedge-backup.json"))
        return {read_backup(path)["edge"].keyring for path in project.glob("sparkedge-private/*.json")}

    project = tmp_path / "project"
    monkeypatch.setenv("PWD", str(project))
    subprocess.run(["git", "init", "-q", project], check=True)
    first, afresh = (Keyring((Client("bob", f"sk-{word}", is_key_made=True),)) for word in ("first", "afresh"))
    later = first.revoking(["sk-leaked"])
    assert [back_up(keyring) for keyring in (first, later, afresh)] == [{first}, {later}, {later, afresh}]
    assert {path.stat().st_mode & 0o777 for path in project.glob("*/*.json")} == {0o600}
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=project)
