"""Hosts as release 0.1.0 left them, and the first run of today's code on them."""

import functools
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from lab import commands, hosts
from lab.system import CHECKOUT, LabError, run
from lab.topology import HOSTS
from tools.shipping import User

RELEASED_COMMIT = "a9b49ad"
ALICE = "sk-alice-only-for-the-lab"


@dataclass(frozen=True)
class Observation:
    """What an upgrade must leave as it is."""

    engines: list[str]
    releases: list[str]
    marks: dict[str, str]
    engine_key: str
    certificate: str


@pytest.fixture(scope="session")
def observe(spark, edge, client, groups):
    def look():
        engines = json.loads(spark.check_output("docker inspect $(docker ps --quiet --filter name=sparkedge-)"))
        address = f"{HOSTS[groups['edge'][0]].public_name}:443"
        return Observation(
            engines=sorted(f"{engine['Id']} since {engine['State']['StartedAt']}" for engine in engines),
            releases=json.loads(spark.file("/var/lib/sparkedge/state.json").content)["current"],
            marks={
                engine["Name"].split("-")[1]: dict(item.split("=", 1) for item in engine["Config"]["Env"])["MARK"]
                for engine in engines
            },
            engine_key=client.environment["OPENAI_API_KEY"],
            certificate=edge.check_output(f"openssl s_client -connect {address} </dev/null | openssl x509"),
        )

    return look


@pytest.fixture(scope="session")
def profiles(tmp_path_factory):
    return tmp_path_factory.mktemp("profiles")


@pytest.fixture(scope="session")
def write_profile(profiles):
    """Write the chat model's profile. The defaults are those of the entry that gets rolled back."""

    def write(mark="regretted", note="As first worded."):
        profile = {
            "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
            "env": {"MARK": mark},
            "published_speed": {"tokens_per_second": {"1": 10}, "note": note},
        }
        (profiles / "own.yml").write_text(json.dumps(profile))

    return write


@pytest.fixture(scope="session")
def play_today(play, profiles):
    return functools.partial(play, spark_vllm_profile_dirs=[str(profiles)])


@pytest.fixture(scope="session")
def play_released(inventory, profiles, tmp_path_factory):
    """Run a playbook of release 0.1.0, from a copy of its commit and with none of this checkout's settings."""
    user, copy = User(tmp_path_factory.mktemp("home")), tmp_path_factory.mktemp("released").resolve()
    try:
        run("git", "-C", CHECKOUT, "archive", "--output", user.home / "released.tar", RELEASED_COMMIT)
    except LabError as error:
        advice = "If the clone is shallow, run `git fetch --unshallow`."
        pytest.fail(f"This scenario needs commit {RELEASED_COMMIT}. {advice}\n{error}", pytrace=False)
    run("tar", "--extract", "--file", user.home / "released.tar", "--directory", copy)
    variables = json.dumps({"spark_vllm_profile_dirs": [str(profiles)]})

    def play(*arguments):
        output = user.run(*commands.playbook([*arguments, "-vvv", f"--extra-vars={variables}"], inventory), cwd=copy)
        tasks = re.findall(r"^task path: (.+):\d+$", output, re.MULTILINE)
        modules = re.findall(r"^Using module file (.+/plugins/modules/.+)$", output, re.MULTILINE)
        assert tasks and modules
        assert [path for path in {*tasks, *modules} if not Path(path).resolve().is_relative_to(copy)] == []

    return play


@pytest.fixture(scope="session")
def released(play_released, write_profile, observe, spark, groups):
    """Release 0.1.0 deploys two models, changes one, and rolls that change back."""
    if spark.file("/opt/sparkedge").exists:
        used = [HOSTS[name] for name in groups["spark"] + groups["edge"]]
        hosts.remove(used)
        hosts.up(used)
    write_profile(mark="first")
    play_released("site.yml")
    write_profile()
    play_released("site.yml", "--limit=spark")
    assert observe().marks["chat"] == "regretted"
    play_released("playbooks/rollback.yml")
    return observe()


@pytest.fixture(scope="session")
def steady_requests(client):
    return lambda: client.no_failed_request("chat:chat", "chat:gpt-4o", "embed:embedder", OPENAI_API_KEY=ALICE)


@pytest.fixture(scope="session", autouse=True)
def upgrade(released, play_today, observe, steady_requests):
    """Today's first run, which must lose no request, and the hosts just after it."""
    with steady_requests():
        first_run = play_today("site.yml")
        # This run also gives the replaced supervisor and nginx workers time to do harm.
        play_today("playbooks/status.yml")
    return first_run, observe()
