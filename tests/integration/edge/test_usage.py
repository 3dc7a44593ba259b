"""From the meter in an engine, through the edge's timer, to the report. The scenario `team` has the real vLLM."""

import asyncio
import csv
import json
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.status import status
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.teardown import teardown
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.usage.usage import count, present, report
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.meter import (
    FOLDER_VARIABLE,
    SETTLE_SECONDS,
    Meter,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import ROUTE, today
from tests.integration.edge.rig import ENGINE_KEY

ALICE = {"name": "alice a.", "key": "sk-Alice-0123456789"}
BOB = {"name": "bob", "key": "sk-Bob-012345678901"}


class Vllm:
    """What the meter sees of vLLM. Each answer has 10 tokens of prompt, 4 of them cached, and 5 of its own."""

    def __init__(self):
        self.request_states = {}
        self.meter = Meter(self.app)

    def add_request(self, request, index):
        detokenizer = SimpleNamespace(num_output_tokens=lambda: 5)
        counters = {"is_prefilling": False, "prompt_len": 10, "num_cached_tokens": 4, "detokenizer": detokenizer}
        self.request_states[request.request_id] = SimpleNamespace(**vars(request), request_index=index, **counters)

    async def app(self, scope, receive, send):
        body = json.loads((await receive())["body"] or "null")
        for index in range(body.get("n", 1) if body else 0):
            self.add_request(SimpleNamespace(request_id=index), index)
        self.request_states.clear()
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"{}"})

    def answer(self, path, headers, body):
        sent = []

        async def send(message):
            sent.append(message)

        async def receive():
            return {"body": body}

        client = SimpleNamespace(output_processor=self, model_config=SimpleNamespace(get_vocab_size=lambda: 100))
        pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        app = SimpleNamespace(state=SimpleNamespace(engine_client=client))

        async def serve():
            await self.meter({"type": "http", "app": app, "path": path, "headers": pairs}, receive, send)
            await asyncio.sleep(2 * SETTLE_SECONDS)

        asyncio.run(serve())
        return sent[0]["status"], sent[1]["body"]


@pytest.fixture
def team(host, monkeypatch):
    if 86400 - time.time() % 86400 < 60:
        time.sleep(60)  # A test must not straddle midnight.
    (host.root / "spark").mkdir()
    monkeypatch.setenv(FOLDER_VARIABLE, str(host.root / "spark"))
    monkeypatch.setenv("VLLM_API_KEY", ENGINE_KEY)
    host.engine.answer = Vllm().answer
    host.values.update(usage=True, clients=[ALICE, BOB], metrics_dir=str(host.root / "metrics"))
    return host


def chat(host, client, **options):
    return host.ask(body={"model": "chat", "n": options.pop("n", 1)}, key=client["key"], **options)


def rows(host):
    return list(csv.reader(report(host.layout, None, None)["csv"].splitlines()))


@pytest.mark.parametrize("models", [None, "chat"], ids=["plain", "routed"])
def test_each_key_pays_for_its_own_requests_and_nobody_for_the_probes(team, models):
    assert team.converge(clients=[ALICE, {**BOB, "models": models}])["warnings"] == []
    assert "No tokens were counted" in report(team.layout, None, None)["table"]
    forged = {"X-Sparkedge-Account": "chat alice a.", "X-Sparkedge-Probe": "1"}
    assert [chat(team, ALICE, n=3).status, chat(team, BOB).status, chat(team, BOB, headers=forged).status] == [200] * 3
    assert rows(team) == [
        ["day", "client", "model", "requests", "prompt_tokens", "completion_tokens", "cached_tokens"],
        [today(), "alice a.", "chat", "1", "10", "15", "4"],
        [today(), "bob", "chat", "2", "20", "10", "8"],
    ]
    assert team.ask(ROUTE, key=BOB["key"]).status == 404
    assert team.engine.answer(ROUTE, {}, b"")[0] == 401


def test_totals_outlive_the_engine_the_sparks_disk_and_the_site(team):
    team.converge()
    chat(team, BOB)
    team.engine.answer = Vllm().answer  # A switch, before the edge has collected anything.
    chat(team, BOB)
    for _ in range(2):
        team.run_timer("usage")
    metrics = (team.root / "metrics/sparkedge-edge-usage.prom").read_text()
    assert 'sparkedge_tokens_today{client="bob",model="chat",kind="prompt"} 20\n' in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    for path in (team.root / "spark").iterdir():
        path.write_text("")
    assert "counts in" in str(teardown(team.layout, remove_certificates=True, check_mode=False)["warnings"])
    assert rows(team)[1:] == [[today(), "bob", "chat", "2", "20", "10", "8"]]


def test_a_year_is_kept_and_reported_by_period(team):
    for age in (3, 366, 401):
        row = {"day": today(-age), "client": "bob", "model": "chat", "prompt_tokens": age}
        tally = {"format": 1, "day": today(-age), "process": "0a", "rows": [row]}
        team.layout.usage.mkdir(parents=True, exist_ok=True)
        (team.layout.usage / f"{today(-age)}.0a.json").write_text(json.dumps(tally))
    team.converge()
    assert [row["prompt_tokens"] for row in report(team.layout, None, None)["rows"]] == [3]
    whole = report(team.layout, today(-500), None)
    assert whole["table"].splitlines()[-1].split() == ["Total", "0", "369", "0", "0", "369"]
    assert whole["page"].count("<rect") == 2 and "http" not in whole["page"] and "<script" not in whole["page"]
    for period, message in [(("31.1.2027", None), "such as 2027-01-31"), ((today(1), None), "is after")]:
        with pytest.raises(SparkedgeError, match=message):
            report(team.layout, *period)


def test_a_key_that_has_spent_its_day_gets_429(team):
    team.values["clients"] = [{**BOB, "name": "bob b@x", "tokens_per_day": 30}]
    team.converge()
    for _ in range(2):
        assert chat(team, BOB).status == 200
        team.run_timer("usage")
    refused = chat(team, BOB)
    assert (refused.error(), refused.headers["X-Should-Retry"]) == ((429, "daily_tokens_spent"), "false")
    assert -5 <= int(refused.headers["Retry-After"]) - (86400 - time.time() % 86400) <= 3605
    assert team.converge()["warnings"] == [], "the run's own request is not held back"
    team.converge(
        keys_only=True, clients=[{**BOB, "name": "bob b@x", "tokens_per_day": 31}, {**ALICE, "tokens_per_day": 1}]
    )
    assert (chat(team, BOB).status, chat(team, ALICE).status) == (200, 200)


def test_a_meter_that_cannot_write_costs_no_request_and_says_so(team):
    team.converge()
    shutil.rmtree(team.root / "spark")
    assert chat(team, BOB).status == 200
    assert "cannot save its counts" in status(team.layout)["problems"][0]
    assert rows(team)[1][3] == "1"
    (team.root / "spark").mkdir()
    assert status(team.layout)["problems"] == []


def answering(team, status, text):
    team.engine.answer = lambda path, headers, body: (status, text) if path == ROUTE else (200, b"{}")


@pytest.mark.parametrize(
    "answer",
    [(404, b"{}"), (401, b""), (200, b"<html>"), (200, b"[]"), (200, b'{"tallies":[],"counts":false,"fault":"x"}')],
)
def test_an_engine_that_cannot_count_is_a_fault_only_where_a_budget_depends_on_it(team, answer):
    answering(team, *answer)
    assert (team.converge()["warnings"], status(team.layout)["problems"]) == ([], [])
    assert "The engine of chat does not count" in str(report(team.layout, None, None)["warnings"])
    assert "tokens_per_day depends" in str(team.converge(clients=[{**BOB, "tokens_per_day": 5}])["warnings"])
    assert "tokens_per_day depends" in str(status(team.layout)["problems"])


def test_a_budget_for_another_model_does_not_depend_on_it(team, second_engine):
    backends = [*team.values["backends"], {"name": "old", "servers": [second_engine.address]}]
    team.converge(backends=backends, clients=[ALICE, {**BOB, "tokens_per_day": 5, "models": ["chat"]}])
    assert status(team.layout)["problems"] == []


@pytest.mark.parametrize("bad", [{"day": "../x", "process": "0", "rows": []}, {"rows": 1}, None])
def test_an_engines_damaged_record_is_named_and_costs_no_other(team, bad):
    good = {"day": today(), "process": "0a", "rows": []}
    answering(team, 200, json.dumps({"tallies": [bad, good]}).encode())
    assert "is damaged" in str(team.converge()["warnings"])
    assert [path.name for path in team.layout.usage.iterdir()] == [f"{today()}.0a.json"]


@pytest.mark.parametrize("text", ["", '{"format": 1, "day": "20', '{"format": 1}'], ids=["empty", "cut", "hollow"])
def test_budgets_bind_beside_a_damaged_count(team, text):
    team.values["clients"] = [{**BOB, "tokens_per_day": 15}]
    team.converge()
    team.layout.usage.mkdir(exist_ok=True)
    damaged = team.layout.usage / f"{today()}.0a.json"
    damaged.write_text(text)
    assert chat(team, BOB).status == 200
    team.run_timer("usage")
    assert chat(team, BOB).status == 429
    assert str(damaged) in str(team.converge(max_body_mb=3)["warnings"])
    assert [problem.split()[0] for problem in status(team.layout)["problems"]] == [str(damaged)]
    assert rows(team)[1][3] == "1"
    damaged.rename(f"{damaged}.damaged")
    assert status(team.layout)["problems"] == []


def test_a_lost_count_frees_no_key_and_the_engine_mends_it(team):
    team.values["clients"] = [{**BOB, "tokens_per_day": 15}]
    team.converge()
    chat(team, BOB)
    team.run_timer("usage")
    (path,) = team.layout.usage.iterdir()
    whole, meter = path.read_text(), team.engine.answer
    path.write_text("")
    answering(team, 404, b"{}")
    team.run_timer("usage")
    assert chat(team, BOB).status == 429
    team.engine.answer = meter
    assert (team.converge()["warnings"], path.read_text()) == ([], whole)


def test_a_budget_binds_where_no_byte_can_be_written(team, monkeypatch):
    team.converge(clients=[{**BOB, "tokens_per_day": 15}], metrics_dir="")
    chat(team, BOB)
    python = team.root / "python"
    python.write_text(f'#!/bin/sh\nulimit -f 0\nexec {sys.executable} "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    team.run_timer("usage")
    assert (chat(team, BOB).status, list(team.layout.usage.iterdir())) == (429, [])


def test_another_edges_counts_join_the_report_once(team):
    team.converge()
    chat(team, BOB)
    behind = count(team.layout, None, None)
    chat(team, BOB)
    old = {
        "day": today(-20),
        "process": "0a",
        "rows": [{"day": today(-20), "client": "bob", "model": "chat", "requests": 1}],
    }
    whole = present([count(team.layout, None, None), behind, {"tallies": [old, old]}])["rows"]
    assert [(row["day"], row["requests"]) for row in whole] == [(today(-20), 1), (today(), 2)]
