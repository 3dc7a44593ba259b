"""Hosts as release 0.2.0 left them, and the first run of today's code on them."""

import functools
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from lab import commands, hosts, scenario
from lab.system import CHECKOUT, LabError, run
from lab.topology import HOSTS
from tools.shipping import User

RELEASED_COMMIT = "446f4d1"
ALICE = "sk-alice-only-for-the-lab"
EDGE_STATE, AUTHORITY = "/var/lib/sparkedge-edge", "/tmp/upgrade-authority.pem"


@dataclass(frozen=True)
class Observation:
    """What an upgrade must leave as it is."""

    engines: list[str]
    releases: list[str]
    marks: dict[str, str]
    engine_key: str
    certificate: str
    authority: str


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
            engine_key=client.engine_key,
            certificate=edge.check_output(f"openssl s_client -connect {address} </dev/null | openssl x509"),
            authority=edge.file(f"{EDGE_STATE}/ca.pem").content_string,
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
    """Run a playbook of release 0.2.0, from a copy of its commit and with none of this checkout's settings."""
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
def released(play_released, write_profile, observe, spark, client, groups):
    """Release 0.2.0 deploys two models, changes one, and rolls that change back."""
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
    found = observe()
    client.run("tee", AUTHORITY, stdin=found.authority)
    return found


@pytest.fixture(scope="session")
def client(groups):
    """It trusts the edge's own authority, as release 0.2.0 made it."""

    class Trusting(scenario.Client):
        @property
        def environment(self):
            trusted = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), AUTHORITY)
            return {**super().environment, **trusted}

    return Trusting(groups["edge"][0], groups["spark"][0])


@pytest.fixture(scope="session")
def made_key(released, play_released, tmp_path_factory):
    """Carol's, from the sheet that release 0.2.0 wrote."""
    folder = tmp_path_factory.mktemp("sheets")
    play_released("playbooks/keys.yml", "-e", f"edge_nginx_handover=carol edge_nginx_handover_dir={folder}")
    return re.search(r"Key: +(.*)", (folder / "sparkedge-handover-carol.txt").read_text())[1]


@pytest.fixture(scope="session")
def old_count(released, edge):
    """A file that release 0.2.0 wrote on another edge, given a day that today's report covers."""
    (file,) = (CHECKOUT / "tests/unit/release_0_2_0/edge" / EDGE_STATE[1:] / "usage").iterdir()
    old_day, day = file.name.partition(".")[0], time.strftime("%F", time.gmtime(time.time() - 3 * 86400))
    text, name = file.read_text().replace(old_day, day), file.name.replace(old_day, day)
    edge.check_output(f"mkdir -p {EDGE_STATE}/usage && printf %%s %s > {EDGE_STATE}/usage/{name}", text)
    return json.loads(text)["rows"][0]


@pytest.fixture(scope="session")
def backup(made_key, old_count, play_today, tmp_path_factory):
    """Made before today's first site.yml, as a careful owner would."""
    file = tmp_path_factory.mktemp("backup") / "backup.json"
    play_today("playbooks/status.yml")
    play_today("playbooks/backup.yml", edge_nginx_backup_file=str(file))
    return file.read_text()


@pytest.fixture(scope="session")
def steady_requests(client):
    return lambda: client.no_failed_request("chat:chat", "chat:gpt-4o", "embed:embedder", OPENAI_API_KEY=ALICE)


@pytest.fixture(scope="session", autouse=True)
def upgrade(backup, play_today, observe, steady_requests):
    """Today's first run, which must lose no request, and the hosts just after it."""
    with steady_requests():
        first_run = play_today("site.yml")
        # This run also gives the replaced supervisor and nginx workers time to do harm.
        play_today("playbooks/status.yml")
    return first_run, observe()
