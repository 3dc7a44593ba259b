"""Keys, revocations, the authority and the counts outlive mistakes, damage, a move and the edge itself."""

import json
import shutil
import threading
from dataclasses import asdict
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.backup import as_backup, read_backup
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.identity import Identity
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.inheritance import Peers
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.restore import restore
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.layout import Record
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.teardown import teardown
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.tls import authority
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.usage import usage
from ansible_collections.sparkedge.inference.plugins.module_utils._shared import files
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import Row, Tally, today
from tests.integration.edge.rig import ENGINE_KEY, ROUTER, Host

ALICE = {"name": "alice", "key": "sk-Alice-0123456789"}
BOB, EVE, DEFAULT = {"name": "bob"}, {"name": "eve"}, {"name": "default"}
LOCAL = {"tls": "local", "certificate": "", "certificate_key": ""}
COUNT = Tally(today(-3), "ab", (Row(today(-3), "bob", "chat", 1, 20, 30),))
RELEASED = Path(__file__).parents[2] / "unit/release_0_2_0/edge"


@pytest.fixture
def other(tmp_path_factory):
    other = Host(tmp_path_factory.mktemp("other"))
    yield other
    other.stop()


def keys_of(host):
    return {client.name: client.key for client in Record.live(host.layout).options.all_clients}


def answers(host, *keys):
    return [host.ask(body={}, key=key).status for key in keys]


def asked(*hosts, **more):
    """As they travel between the hosts."""
    found = filter(None, (Identity.of(host.layout) for host in hosts))
    return Peers([Identity.unpack(identity.pack()) for identity in found], **more)


def back_up(host, folder):
    (folder / "backup.json").write_text(as_backup({"edge": Identity.of(host.layout)}))
    return list(read_backup(folder / "backup.json").values())


def bring_back(host, backup, check_mode=False):
    return restore(host.layout, Peers(backup=backup), ROUTER, check_mode)


def test_a_new_installation_gives_clients_another_key_than_the_engines(host):
    result = host.converge(makes_first_key=True)
    key = host.layout.key.read_text().strip()
    assert answers(host, key, ENGINE_KEY) == [200, 401]
    assert result["summary"]["key_location"] == f"{host.layout.key} on the edge" and key not in str(result)
    assert not host.converge(makes_first_key=True)["changed"]
    host.engine.key = "sk-given-later-0123456789"
    host.converge(engine_key=host.engine.key)
    assert answers(host, key, host.engine.key) == [200, 401]


def test_clients_keep_a_shared_key_when_the_engines_get_a_generated_one(host):
    host.converge()
    assert not host.converge(makes_first_key=True)["changed"]
    teardown(host.layout, False, False)
    host.engine.key = "sk-generated-0123456789"
    host.converge(engine_key=host.engine.key, makes_first_key=True)
    assert answers(host, ENGINE_KEY, host.engine.key) == [200, 401]


@pytest.mark.parametrize("keys_only", [False, True])
@pytest.mark.parametrize("unset", [None, "", " \n"])
def test_a_run_without_the_list_changes_nothing(host, unset, keys_only):
    host.converge()
    host.converge(clients=[ALICE, {**BOB, "requests_per_minute": 9, "models": "chat"}])
    before = host.files()
    result = host.converge(clients=unset, keys_only=keys_only)
    assert not result["changed"] and host.files() == before
    assert "keeps the clients that it has: alice, bob" in str(result["warnings"])
    assert answers(host, keys_of(host)["bob"], ENGINE_KEY) == [200, 401]


def test_an_empty_list_revokes_everybody_and_revives_no_key(host):
    host.converge()
    host.converge(clients=[BOB])
    key = keys_of(host)["bob"]
    assert host.converge(clients=[])["clients"] == {"added": ["default"], "changed": [], "revoked": ["bob"]}
    assert answers(host, key, ENGINE_KEY, host.layout.key.read_text().strip()) == [401, 401, 200]
    with pytest.raises(SparkedgeError, match="The key in entry 1 of edge_nginx_clients was revoked"):
        host.converge(clients=[{**BOB, "key": key}])


@pytest.mark.parametrize("makes_first_key", [False, True])
def test_the_first_colleague(host, makes_first_key):
    host.values["makes_first_key"] = makes_first_key
    host.converge()
    first = keys_of(host)["default"]
    assert "`name: default` keeps it" in str(host.converge(check_mode=True, clients=[BOB])["warnings"])
    result = host.converge(clients=[DEFAULT, BOB])
    assert result["clients"] == {"added": ["bob"], "changed": [], "revoked": []} and result["warnings"] == []
    assert answers(host, first) == [200] and host.layout.key.read_text() == first + "\n"
    assert "revokes the key of bob" in str(host.converge(check_mode=True, clients=[DEFAULT])["warnings"])


def test_a_change_that_fails_revokes_nothing(host):
    host.converge(clients=[BOB, EVE])
    before = keys_of(host)
    with pytest.raises(SparkedgeError):
        host.converge(clients=[BOB], server_directives="no_such_directive;")
    host.converge(clients=[BOB, EVE])
    assert keys_of(host) == before


LOSSES = {
    "the link": lambda layout: layout.entries[0].unlink(),
    "the options": lambda layout: (layout.live_folder() / "options.json").unlink(),
    "nginx's folder": lambda layout: shutil.rmtree(layout.generations),
    "a teardown": lambda layout: teardown(layout, False, False),
}


@pytest.mark.parametrize("loss", [*LOSSES, "the store"])
def test_keys_and_revocations_outlive(host, loss):
    host.converge(clients=[BOB, EVE])
    before = keys_of(host)
    host.converge(clients=[BOB])
    LOSSES.get(loss, lambda layout: layout.keyring.unlink())(host.layout)
    host.converge()
    assert answers(host, before["bob"], before["eve"], ENGINE_KEY) == [200, 401, 401]
    with pytest.raises(SparkedgeError, match="was revoked"):
        host.converge(clients=[{**EVE, "key": before["eve"]}])


def test_keys_go_on_request_and_a_damaged_last_copy_stops_the_run(host):
    host.converge(clients=[BOB])
    key = keys_of(host)["bob"]
    teardown(host.layout, False, False)
    host.layout.keyring.write_text("")
    with pytest.raises(SparkedgeError, match=r"keys\.json is damaged.*restore\.yml"):
        host.converge(clients=[BOB])
    host.converge(clients=[BOB], start_afresh=True)
    assert answers(host, key) == [401]
    teardown(host.layout, True, False, remove_keys=True)
    assert not host.layout.state.exists()


@pytest.fixture
def released(host):
    """The host with the files of release 0.2.0, and its clients' keys."""
    shutil.copytree(RELEASED, host.root, dirs_exist_ok=True)
    for path in [host.layout.entries[0], *host.layout.generations.glob("*/*.conf")]:
        path.write_text(path.read_text().replace('"/etc/', f'"{host.root}/etc/'))
    record = host.layout.live_folder() / "site.json"
    record.write_text(record.read_text().replace('"/etc/', f'"{host.root}/etc/').replace(": 443", f": {host.https}"))
    host.values.update(LOCAL, domain="edge8.lab.test")
    host.values["backends"].append({"name": "embedder", "task": "embed", "servers": [host.engine.address]})
    return keys_of(host)


@pytest.mark.parametrize("loss", ["nothing", "the link", "a teardown"])
def test_what_release_0_2_0_left_is_migrated_whole(host, released, loss):
    clients, trusted = Record.live(host.layout).options.named_clients, host.layout.authority.read_text()
    counts = Identity.of(host.layout).counts
    LOSSES.get(loss, bool)(host.layout)
    host.converge(makes_first_key=True)
    assert Record.live(host.layout).options.named_clients == clients
    assert host.ask(body={}, key=released["carol"], name="edge8.lab.test").status == 200
    assert (host.layout.authority.read_text(), Identity.of(host.layout).counts) == (trusted, counts)
    assert not host.converge()["changed"]


def test_keys_that_release_0_2_0_has_only_in_nginx_are_kept_and_no_limit_opens(host, released):
    LOSSES["the options"](host.layout)
    with pytest.raises(SparkedgeError, match="no record of their limits"):
        host.converge()
    host.converge(clients=[{"name": "carol"}, {"name": "alice", "key": released["alice"]}])
    assert keys_of(host) == {name: released[name] for name in ("carol", "alice")}


def test_edges_make_keys_and_the_authority_in_turn(host, other):
    values = {"clients": [BOB], **LOCAL}
    waited = host.converge(peers=asked(host, other, run_now=True), **values)
    assert waited["needs_keyrings"] and not host.layout.state.exists()
    for edge in (host, other):
        edge.converge(peers=asked(host, other), **values)
    assert keys_of(host) == keys_of(other) and authority.stored(host.layout) == authority.stored(other.layout)
    for edge in (host, other):
        assert not edge.converge(peers=asked(host, other, run_now=True), **values)["changed"]
    retired = authority.identifier(authority.stored(host.layout))
    for edge in (other, host):
        edge.converge(peers=asked(host, other), replace_authority=retired, **values)
    assert retired != status(host.layout)["authority"] == status(other.layout)["authority"]


@pytest.mark.parametrize("then", [[BOB, EVE, ALICE], None], ids=["the name comes back", "no list"])
def test_an_edge_that_was_off_catches_up(host, other, then):
    for edge in (host, other):
        edge.converge(clients=[BOB, EVE, ALICE], peers=asked(host, other))
    before = keys_of(other)
    usage.absorb(host.layout, [asdict(COUNT)])
    result = host.converge(keys_only=True, clients=[BOB], peers=asked(host, silent=["other"]))
    assert "other could not be asked" in str(result["warnings"])
    assert status(host.layout)["keys"] != status(other.layout)["keys"]
    for edge in (other, host):
        edge.converge(keys_only=True, clients=then, peers=asked(other, host))
    for edge in (other, host):
        assert answers(edge, before["bob"], before["eve"], ALICE["key"]) == [200, 401, 200 if then else 401]
    assert status(host.layout)["keys"] == status(other.layout)["keys"]
    assert Identity.of(other.layout).counts == (COUNT,)


def test_edges_with_lists_of_their_own_revoke_nothing_of_each_other(host, other):
    lists = {host: [BOB], other: [EVE]}
    changed = [edge.converge(clients=lists[edge], peers=asked(host, other))["changed"] for edge in (host, other) * 2]
    assert changed == [True, True, False, False]


def test_a_moved_edge_is_the_same_endpoint_to_an_old_backup(host, other, tmp_path):
    other.converge(**LOCAL)
    teardown(other.layout, False, False, remove_keys=True)  # It has an authority from another time.
    host.converge(clients=[BOB, EVE], **LOCAL)
    before, backup = keys_of(host), back_up(host, tmp_path)
    assert "revokes the key of eve" in str(other.converge(clients=[BOB], peers=asked(host), **LOCAL)["warnings"])
    assert authority.stored(other.layout) == authority.stored(host.layout)
    other.converge(keys_only=True, clients=[BOB, EVE])
    bring_back(other, backup)
    assert answers(other, *before.values()) == [200, 401]


def test_a_new_edge_stops_while_the_old_one_cannot_be_asked(host):
    with pytest.raises(SparkedgeError, match=r"old, which may have.*restore\.yml.*edge_nginx_start_afresh"):
        host.converge(clients=[BOB], peers=Peers(silent=["old"]))
    assert not host.layout.state.exists()
    result = host.converge(clients=[BOB], peers=Peers(silent=["old"], has_served=True), start_afresh=True)
    assert "make a key for bob" in result["changes"]


@pytest.mark.parametrize("has_run", [False, True], ids=["before site.yml", "after site.yml"])
@pytest.mark.parametrize("clients", [None, [DEFAULT, BOB, ALICE]], ids=["no list", "the list"])
def test_a_backup_brings_everything_to_a_new_edge(host, other, tmp_path, has_run, clients):
    host.converge(clients=[DEFAULT, BOB, EVE, ALICE], makes_first_key=True, **LOCAL)
    before = keys_of(host)
    host.converge(clients=[DEFAULT, BOB, ALICE], **LOCAL)
    usage.absorb(host.layout, [asdict(COUNT)])
    backup = back_up(host, tmp_path)
    other.values.update(LOCAL, clients=clients, makes_first_key=True)
    if has_run:
        assert "so it makes new keys" in str(other.converge(peers=Peers(has_served=True))["warnings"])
        afresh, files = keys_of(other)["default"], other.files()
        assert bring_back(other, backup, check_mode=True)["changed"] and other.files() == files
    bring_back(other, backup)
    if has_run:
        assert answers(other, afresh) == [401]
    else:
        other.converge()
    assert answers(other, *before.values()) == [200, 200, 401, 200]
    assert other.layout.authority.read_text() == host.layout.authority.read_text()
    assert authority.identifier(other.layout.local_certificate.read_text()) == status(host.layout)["authority"]
    assert Identity.of(other.layout).counts == (COUNT,) and status(other.layout)["problems"] == []
    assert not bring_back(other, backup)["changed"] and not other.converge()["changed"]


def test_a_backup_keeps_a_shared_key_when_the_spark_is_new_too(host, other, tmp_path):
    host.converge()
    other.engine.key = "sk-generated-0123456789"
    bring_back(other, back_up(host, tmp_path))
    other.converge(engine_key=other.engine.key, makes_first_key=True)
    assert answers(other, ENGINE_KEY, other.engine.key) == [200, 401]


def test_an_old_backup_revives_no_key_and_no_authority(host, tmp_path):
    host.values.update(LOCAL)
    host.converge(clients=[BOB, EVE, ALICE])
    before, backup = keys_of(host), back_up(host, tmp_path)
    host.converge(clients=[BOB], replace_authority=status(host.layout)["authority"])
    host.converge(clients=[BOB, EVE])
    now = keys_of(host), authority.stored(host.layout)
    bring_back(host, backup)
    assert answers(host, *before.values()) == [200, 401, 401]
    assert (keys_of(host), authority.stored(host.layout)) == now


@pytest.mark.parametrize("source", ["its copy", "a backup"])
def test_a_damaged_authority_comes_back(host, tmp_path, source):
    host.converge(**LOCAL)
    backup, sound = back_up(host, tmp_path), authority.stored(host.layout)
    host.layout.authority_with_key.write_text(sound[:100])
    assert str(host.layout.authority_with_key) in str(status(host.layout)["problems"])
    if source == "a backup":
        host.layout.ledger.unlink()
        bring_back(host, backup)
    else:
        assert host.converge(check_mode=True, **LOCAL)["changed"] and host.converge(**LOCAL)["changed"]
    assert authority.stored(host.layout) == sound and status(host.layout)["problems"] == []


def test_another_endpoints_backup_is_refused(host, other, tmp_path):
    host.converge(clients=[BOB], domain="theirs.edge.test")
    other.converge(clients=[BOB])
    before = other.files()
    with pytest.raises(SparkedgeError, match=r"The backup is of theirs\.edge\.test"):
        bring_back(other, back_up(host, tmp_path))
    assert other.files() == before


def test_a_damaged_or_foreign_file_is_no_backup(host, tmp_path):
    host.converge(clients=[BOB])
    text, path = as_backup({"edge": Identity.of(host.layout)}), tmp_path / "backup.json"
    others = ["", text[:-40], text.replace("bob", "rob"), "[]", '{"format": 1}', host.layout.keyring.read_text()]
    for content in [*map(str.encode, others), b"\xff\x00"]:
        path.write_bytes(content)
        with pytest.raises(SparkedgeError, match=r"is damaged, or is not from backup\.yml"):
            read_backup(path)
    for encoding in ("utf-8-sig", "utf-16"):  # as an editor or PowerShell saves it
        path.write_text(text, encoding)
        assert read_backup(path) == {"edge": Identity.of(host.layout)}
    path.write_text(json.dumps({**json.loads(text), "format": 2}))
    with pytest.raises(SparkedgeError, match=r"Upgrade sparkedge\.inference"):
        read_backup(path)


def test_a_key_is_revoked_while_the_stores_disk_is_full(host, monkeypatch):
    host.converge(clients=[BOB, EVE])
    key, write = keys_of(host)["eve"], files._replace

    def write_elsewhere(path, *rest):
        if path.is_relative_to(host.layout.state):
            raise OSError(28, "No space left on device")
        write(path, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(files, "_replace", write_elsewhere)
        assert "is full" in str(host.converge(keys_only=True, clients=[BOB])["warnings"])
    assert answers(host, key) == [401] and status(host.layout)["problems"]
    host.converge(clients=[BOB, EVE])
    assert answers(host, key) == [401] and status(host.layout)["problems"] == []


def test_runs_at_one_moment_make_one_key(host):
    results = []
    runs = [threading.Thread(target=lambda: results.append(host.converge(clients=[BOB]))) for _ in range(3)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    assert sorted(result["changed"] for result in results) == [False, False, True]


def test_keys_alone_may_name_a_disabled_model(host):
    host.converge(disabled_models=["off"])
    host.converge(keys_only=True, clients=[{**ALICE, "models": ["chat", "off"]}])
    assert host.ask(body={"model": "chat"}, key=ALICE["key"]).status == 200
    with pytest.raises(SparkedgeError, match="is not served"):
        host.converge(keys_only=True, clients=[{**ALICE, "models": ["of"]}])
