"""The requests come from the edge itself, to the address in the summary, and trust only the edge's own authority."""

import csv
import json
import re
import shlex
import time

import pytest

from lab.system import wait_for

PROMPT = "Tell a long story about a fox. " * 30
MESSAGES = [{"role": "user", "content": PROMPT}]
BODIES = {
    "chat/completions": lambda most: {"messages": MESSAGES, "max_tokens": most, "ignore_eos": True},
    "completions": lambda most: {"prompt": PROMPT, "max_tokens": most, "ignore_eos": True},
    "responses": lambda most: {"input": PROMPT, "max_output_tokens": most},
    "messages": lambda most: {"messages": MESSAGES, "max_tokens": most},
}


@pytest.fixture(scope="module")
def play(team):
    return team


@pytest.fixture(scope="module")
def sheets(play, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    names = ["alice", "batch", "rationed"]
    run = play("playbooks/keys.yml", "-vvv", edge_nginx_handover=names, edge_nginx_handover_dir=str(folder))
    paths = {name: folder / f"sparkedge-handover-{name}.txt" for name in names}
    assert {path.stat().st_mode & 0o777 for path in paths.values()} == {0o600}
    found = {name: dict(re.findall(r"(?m)^(Address|Key): +(.*)", path.read_text())) for name, path in paths.items()}
    assert not [name for name, sheet in found.items() if sheet["Key"] in run.output]
    return {**found, "gone": {**found["alice"], "Key": "sk-gone-only-for-the-lab"}}


@pytest.fixture(scope="module")
def curl(edge, sheets):
    edge.check_output("command -v curl || (apt-get update && apt-get install -y curl)")

    def command(client, route="completions", **body):
        options = ["-sSN", "--cacert", "/var/lib/sparkedge-edge/ca.pem", "-H", "Content-Type: application/json"]
        options += [
            "-H",
            f"Authorization: Bearer {sheets[client]['Key']}",
            "-d",
            json.dumps({"model": "smollm2", **body}),
        ]
        return shlex.join(["curl", *options, f"{sheets[client]['Address']}/{route}"])

    return command


@pytest.fixture
def usage(play, tmp_path):
    def sums():
        play("playbooks/usage.yml", edge_nginx_usage_file=str(tmp_path / "usage.csv"))
        assert (tmp_path / "usage.html").exists()
        rows = list(csv.DictReader((tmp_path / "usage.csv").read_text().splitlines()))
        return [sum(int(row[f"{kind}_tokens"]) for row in rows) for kind in ("prompt", "completion", "cached")]

    return sums


def vllm_sums(spark):
    metrics = spark.check_output("curl -s 127.0.0.1:8000/metrics || curl -s 127.0.0.1:18000/metrics")
    names = ("prompt_tokens_total", "generation_tokens_total", "prompt_tokens_cached_total")
    return [int(float(re.search(rf"(?m)^vllm:{name}{{.*}} (\S+)", metrics)[1])) for name in names]


def test_the_summarys_curl_line_works_as_printed(play, edge, sheets, curl):
    line = re.search(r"(?m)^Try it: (.*)", play("site.yml").output)[1]
    assert "choices" in edge.check_output("OPENAI_API_KEY=%s sh -c %s", sheets["alice"]["Key"], line)


def test_the_counts_are_vllms_own(spark, edge, curl, usage):
    ours, theirs = usage(), vllm_sums(spark)
    for route, body in BODIES.items():
        edge.check_output(curl("alice", route, **body(5)))
        edge.check_output(curl("alice", route, **body(5), stream=True))
        edge.check_output(curl("alice", route, **body(500), stream=True) + " | head -n 24")
    assert '"usage":{' not in edge.check_output(
        curl("alice", "chat/completions", messages=MESSAGES, max_tokens=3, stream=True)
    )
    time.sleep(3)
    # The supervisor asks an idle engine for one token now and then, which vLLM counts and nobody pays for.
    prompt, completion, cached = (b - a - (d - c) for a, b, c, d in zip(theirs, vllm_sums(spark), ours, usage()))
    assert cached == 0 and 0 <= completion <= 3 and completion <= prompt <= 2 * completion
    assert usage()[0] - ours[0] > 13 * 200


def test_the_clients_work_and_nobody_pays_for_the_collections_own_requests(play, usage):
    before = usage()
    play("playbooks/clients.yml")
    play("playbooks/status.yml")
    assert play("site.yml").changed == 0
    assert usage() == before


def test_an_expired_key_says_so(edge, curl):
    assert json.loads(edge.check_output(curl("gone", prompt="x")))["error"]["code"] == "key_expired"


def test_a_spent_key_is_held_back_within_a_minute(play, edge, curl):
    request = curl("rationed", prompt=PROMPT, max_tokens=1)
    try:
        assert "Changed: rationed" in play("playbooks/keys.yml", team_ration=100).output
        edge.check_output(request)
        spent = time.monotonic()
        wait_for(lambda: "daily_tokens_spent" in edge.check_output(request))
        assert time.monotonic() - spent < 60
    finally:
        play("playbooks/keys.yml")
    assert "choices" in edge.check_output(request)


def test_a_normal_key_overtakes_a_queue_of_low_ones(edge, curl):
    """By the order of the answers. The batch claims a high priority in its body."""
    batch = curl("batch", prompt="x", max_tokens=100, ignore_eos=True, priority=-9) + " >/dev/null; echo batch"
    person = curl("alice", prompt="x", max_tokens=1) + " >/dev/null; echo alice"
    order = edge.check_output(f"for n in $(seq 12); do ({batch}) & done; sleep 1; {person}; wait").split()
    assert order.index("alice") <= 6, order


def test_all_outlives_a_reboot_and_a_client_that_never_retries_wakes_vllm(spark, edge, curl, usage, reboot, groups):
    edge.check_output(curl("alice", prompt="x", max_tokens=1))
    before = usage()
    edge.check_output("rm /var/tmp/metrics/*")
    reboot(groups["spark"][0])
    reboot(groups["edge"][0])
    wait_for(lambda: edge.run("ls /var/tmp/metrics").stdout.count(".prom") == 2)
    wait_for(lambda: "choices" in edge.run(curl("alice", model="standin", prompt="x", max_tokens=1)).stdout)
    assert "smollm2" not in spark.check_output("docker ps")
    reply = json.loads(edge.check_output(curl("alice", prompt="The capital of France is", max_tokens=4)))
    assert "Paris" in reply["choices"][0]["text"]
    assert usage()[:2] == [before[0] + reply["usage"]["prompt_tokens"], before[1] + 4]
    wait_for(lambda: 'sparkedge_tokens_today{client="alice"' in edge.check_output("cat /var/tmp/metrics/*"))
