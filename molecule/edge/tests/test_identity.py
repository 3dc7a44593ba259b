"""One team's clients, who set up a name, an authority and their keys once. The tests run in order."""

import functools
import json
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from lab import daemon, hosts, scenario, ssh
from lab.system import wait_for
from lab.topology import HOSTS, PUBLIC

DOMAIN, TRUSTED, STATE = "team.lab.test", "/tmp/team-authority.pem", "/var/lib/sparkedge-edge"
SETTINGS = {"edge_nginx_domain": DOMAIN, "edge_nginx_tls": "local"}
GREETING = {"model": "chat", "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 4}


def team(*names):
    return {"edge_nginx_clients": [{"name": name} for name in ("default", *names)]}


@pytest.fixture(scope="module")
def play(play):
    """The edges start afresh, with one name for whichever host is the edge. `answers` says where it leads."""
    play("molecule/edge/teardown.yml", edge_nginx_remove_keys=True)
    play("site.yml", **SETTINGS)
    return functools.partial(play, **SETTINGS)


@pytest.fixture(scope="module")
def answers(play, client, edge):
    client.run("tee", TRUSTED, stdin=edge.file(f"{STATE}/ca.pem").content_string)

    def answers(host, *keys):
        options = ["--cacert", TRUSTED, "--resolve", f"{DOMAIN}:443:{HOSTS[host].address(PUBLIC)}"]
        return [client.request(f"https://{DOMAIN}/v1/chat/completions", GREETING, key, options).status for key in keys]

    return answers


@pytest.fixture(scope="module")
def keys(play, tmp_path_factory):
    """Those of default, bob and eve, from their sheets."""
    folder = tmp_path_factory.mktemp("project") / "sheets"
    play(
        "playbooks/keys.yml",
        **team("bob", "eve"),
        edge_nginx_handover="default,bob,eve",
        edge_nginx_handover_dir=str(folder),
    )
    subprocess.run(["git", "init", "-q", folder.parent], check=True)
    assert not subprocess.check_output(["git", "status", "--porcelain"], cwd=folder.parent)
    sheets = [(folder / f"sparkedge-handover-{name}.txt").read_text() for name in ("default", "bob", "eve")]
    return [re.search(r"Key: +(.*)", sheet)[1] for sheet in sheets]


@pytest.fixture(scope="module")
def play_with(inventory):
    """Play with other groups than the scenario's."""

    def play_with(groups, *arguments, **variables):
        with tempfile.TemporaryDirectory() as folder:
            listed = {name: {"hosts": dict.fromkeys(names.split())} for name, names in groups.items()}
            Path(folder, "hosts.json").write_text(json.dumps({"spark": {"hosts": {"spark3": None}}, **listed}))
            Path(folder, "group_vars").symlink_to(inventory / "group_vars")
            return scenario.play(Path(folder), *arguments, **SETTINGS, **variables)

    yield play_with
    hosts.remove([HOSTS["edge5"]])


@contextmanager
def switched_off(name):
    ssh.disconnect(HOSTS[name])
    container = daemon.connect().containers.get(HOSTS[name].container)
    container.stop(timeout=90)
    try:
        yield
    finally:
        hosts.up([HOSTS[name]])


def test_both_edges_take_one_first_key_and_not_the_engines(answers, client):
    for host in ("edge3", "edge4"):
        assert answers(host, client.environment["OPENAI_API_KEY"], client.engine_key) == [200, 401]


def test_a_misspelt_list_changes_nothing(play, answers, keys):
    run = play("site.yml", edge_nginx_client=[{"name": "bob"}])
    assert run.changed == 0 and "keeps the clients that it has: default, bob, eve" in run.text
    assert "revokes the key of eve" in play("site.yml", "--check", **team("bob")).text
    assert answers("edge3", *keys) == answers("edge4", *keys) == [200, 200, 200]


def test_a_key_that_was_revoked_while_an_edge_was_off_never_works_again(play, answers, keys):
    with switched_off("edge3"):
        assert "Revoked: eve" in play("playbooks/keys.yml", fails=True, **team("bob")).text
    assert answers("edge4", *keys) == [200, 200, 401]
    assert "disagree on the clients' keys" in play("playbooks/status.yml", fails=True).text
    play("playbooks/keys.yml", **team("bob", "eve"))
    assert answers("edge3", *keys) == answers("edge4", *keys) == [200, 200, 401]
    play("playbooks/status.yml")


def test_keys_wait_for_a_run_that_is_under_way(play, spark, answers, keys):
    with ThreadPoolExecutor() as pool:
        # It holds the lock from its first step to its last.
        site = pool.submit(play, "site.yml", **team("bob", "eve", "ann"))
        wait_for(lambda: '"holder": ""' not in spark.file("/run/sparkedge-lock.json").content_string)
        run = play("playbooks/keys.yml", fails=None, **team("bob", "eve"))
        site.result()
    assert "Another run is changing" in run.text if run.status else "Revoked: ann" in run.text


def test_a_full_disk_is_named_and_costs_no_key(play, edge, answers, keys):
    edge.check_output("cp -a /etc/nginx/sparkedge /tmp/site && mount -t tmpfs -o size=1m full /etc/nginx/sparkedge")
    edge.run("cp -a /tmp/site/. /etc/nginx/sparkedge; rm -r /tmp/site; cat /dev/zero > /etc/nginx/sparkedge/.filler")
    try:
        run = play("playbooks/keys.yml", "--limit=edge3", fails=True, **team())
    finally:
        edge.check_output("umount /etc/nginx/sparkedge")
    assert "is full. Free some space" in run.text and "Unexpected" not in run.text
    assert answers("edge3", *keys[:2]) == [200, 200]


def test_the_identity_moves_with_the_edge(play_with, machine, spark, answers, keys):
    run = play_with({"edge": "spark3"}, "site.yml", fails=True)
    assert "edge3, edge4, which may have those of your clients" in run.text and run.changed == 0
    assert answers("edge3", *keys[:2]) == [200, 200]

    play_with({"edge": "spark3", "former": "edge3 edge4"}, "site.yml")
    ask = f"curl -s -o /dev/null -w %%{{http_code}} --cacert {STATE}/ca.pem --resolve {DOMAIN}:443:127.0.0.1 -H %s %s"
    assert spark.run(ask, f"x-api-key: {keys[1]}", f"https://{DOMAIN}/v1/models").stdout == "200"
    assert answers("edge3", keys[1]) == [0] and not machine("edge4").file(f"{STATE}/keys.json").exists

    hosts.up([HOSTS["edge5"]])
    assert "spark3 has left the group" in play_with({"edge": "edge5"}, "playbooks/status.yml", fails=True).text
    play_with({"edge": "edge5"}, "site.yml")
    assert spark.run(ask, f"x-api-key: {keys[1]}", f"https://{DOMAIN}/v1/models").stdout == "000"
    assert answers("edge5", *keys) == [200, 200, 401]
    play_with({"edge": "edge5"}, "playbooks/status.yml")


def test_a_destroyed_edge_comes_back_from_its_backup(play_with, machine, answers, keys, tmp_path):
    def play(playbook, **variables):
        return play_with({"edge": "edge5"}, playbook, "-vv", **{"edge_nginx_backup_file": str(backup), **variables})

    backup, day = tmp_path / "private/backup.json", time.strftime("%F", time.gmtime(time.time() - 30 * 86400))
    # A count so old that no engine has it any more.
    row = {"day": day, "client": "bob", "model": "chat", "requests": 1, "prompt_tokens": 7654321}
    count = json.dumps({"format": 1, "day": day, "process": "ab", "rows": [row]})
    machine("edge5").check_output(f"mkdir -p {STATE}/usage && echo %s > {STATE}/usage/{day}.ab.json", count)
    output = play("playbooks/backup.yml").output
    assert backup.stat().st_mode & 0o777 == 0o600

    hosts.remove([HOSTS["edge5"]])
    hosts.up([HOSTS["edge5"]])
    (tmp_path / "cut.json").write_bytes(backup.read_bytes()[:-100])
    assert (
        "is damaged"
        in play("playbooks/restore.yml", fails=True, edge_nginx_backup_file=str(tmp_path / "cut.json")).text
    )
    assert not machine("edge5").file(STATE).exists
    output += play("playbooks/restore.yml").output + play("site.yml").output
    assert answers("edge5", *keys) == [200, 200, 401]
    play("playbooks/usage.yml", edge_nginx_usage_from=day, edge_nginx_usage_file=str(tmp_path / "usage.csv"))
    assert f"{day},bob,chat,1,7654321," in (tmp_path / "usage.csv").read_text()
    assert play("playbooks/restore.yml").changed == 0
    assert [secret for secret in (*keys, "PRIVATE KEY", "packed") if secret in output] == []
