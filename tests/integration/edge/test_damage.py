"""Each of the edge's files is damaged in turn, under real nginx. tests/damage.py says what must come of it."""

import json
import subprocess
import time
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.identity.identity import Identity
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.layout import Record
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import ROUTE, Row, Tally, today
from lab.system import free_port
from tests.damage import DAMAGES, EDGE, ELSEWHERE, REMADE, RESTORED, SET_ASIDE
from tests.integration.edge.rig import PAGE
from tests.integration.edge.test_identity import keys_of

CLIENTS = [{"name": "default"}, {"name": "spent", "tokens_per_day": 1}, {"name": "narrow", "models": ["other"]}]
OURS = ("etc/nginx/sites-enabled", "etc/nginx/sparkedge", "etc/systemd", "etc/letsencrypt", "var/lib/sparkedge-edge")
OF_ACME = [row for row in EDGE if "letsencrypt" in row or "certbot" in row or "acme" in row]


def files(host):
    """By their row in the table."""
    paths = [path for folder in OURS for path in sorted((host.root / folder).rglob("*")) if path.is_file()]
    in_use = Record.live(host.layout).certificate
    paths = [path for path in paths if "/letsencrypt/live/" not in str(path) or str(path) in in_use]
    found = {}
    for path in [*paths, *host.layout.logs.glob("sparkedge.*")]:
        row = next((row for row in EDGE if fnmatch(f"/{path.relative_to(host.root)}", row)), None)
        assert row, f"{path} has no row in tests/damage.py"
        found.setdefault(row, []).append(path)
    return found


each_damage = pytest.mark.parametrize(
    "kind", [pytest.param(one, marks=[pytest.mark.slow] * (one != "empty")) for one in DAMAGES]
)


@pytest.fixture
def edge(host):
    """With a key that works, one that has spent its day, one that may not use the model, and a revoked one."""

    def answer(path, headers, body):
        spent = asdict(Tally(today(), "ab", (Row(today(), "spent", "chat", 1, 20, 30),)))
        return 200, json.dumps({"tallies": [spent]} if path == ROUTE else {}).encode()

    if 86400 - time.time() % 86400 < 120:
        time.sleep(120)  # A test must not straddle midnight.
    host.engine.answer = answer
    backends = [*host.values["backends"], {"name": "other", "servers": [host.engine.address]}]
    host.values.update(backends=backends, clients=CLIENTS, makes_first_key=True, usage=True)
    host.values.update(http_directives="# ours", server_directives="# ours", page_files=PAGE)
    return host


def survive(edge, kind, rows):
    edge.converge(clients=[*CLIENTS, {"name": "revoked"}])
    keys = keys_of(edge)
    edge.converge()
    identity = Identity.of(edge.layout)

    def assert_serves_and_is_closed():
        assert [edge.ask(body={"model": "chat"}, key=key).status for key in keys.values()] == [200, 429, 404, 401]

    for row, outcome in ((row, EDGE[row]) for row in rows if EDGE[row] != ELSEWHERE):
        for index in range(len(files(edge)[row])):
            path = files(edge)[row][index]
            whole = path.read_bytes()
            subprocess.run(DAMAGES[kind](path), shell=True, check=True)
            if "/spent/" in row:
                edge.run_timer("usage")  # This file is the limit itself, so it is open until the timer's next turn.
            assert_serves_and_is_closed()
            if outcome in (RESTORED, REMADE) or (outcome == SET_ASIDE and kind != "missing"):
                assert str(path) in str(status(edge.layout)["problems"]), path
            edge.converge()
            assert status(edge.layout)["problems"] == [], path
            assert outcome != RESTORED or path.read_bytes() == whole, path
            assert_serves_and_is_closed()
    assert not edge.converge()["changed"]
    after = Identity.of(edge.layout)
    assert (after.keyring, after.authority) == (identity.keyring, identity.authority)


@each_damage
def test_damage_is_survived_named_and_mended(edge, kind):
    edge.values.update(tls="local", certificate="", certificate_key="")
    survive(edge, kind, [row for row in EDGE if row not in OF_ACME])


@each_damage
def test_the_same_with_a_certificate_from_certbot(edge, authorities, kind):
    edge.values["acme_directory"] = authorities.add(edge.http)
    survive(edge, kind, OF_ACME)


def test_a_lost_certificate_that_cannot_be_had_again_stays_on_the_wire(host, authorities):
    host.converge(acme_directory=authorities.add(host.http))
    Path(Record.live(host.layout).certificate[1]).write_text("")
    with pytest.raises(SparkedgeError, match="certbot got no certificate"):
        host.converge(acme_directory=authorities.add(http_port=free_port()))
    assert host.ask(body={}).status == 200
