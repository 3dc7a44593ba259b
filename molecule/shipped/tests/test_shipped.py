"""A deployment that is made by AWX, changed from each kind of installation, and removed by AWX."""

import json

import pytest
import testinfra

from lab import hosts
from lab.commands import LAB_VARIABLES
from lab.topology import HOSTS, MIRROR
from tools.awx_job import launch
from tools.environments import core
from tools.shipping import User, commit, copy_project

TOKEN = "hf_CanaryFromAnAwxCredential0123456789"
ENGINE_KEY = "sk-EngineCanaryFromAnAwxCredential"
CLIENT_KEY = "sk-ClientCanaryFromAnAwxCredential"
CREDENTIALS = {
    "Hugging Face token": {"token": TOKEN},
    # Pasted, as keys are.
    "engine key": {"key": f"{ENGINE_KEY}\n"},
    "client keys": {"clients": json.dumps([{"name": "alice", "key": CLIENT_KEY}], indent=2)},
}
# ansible-core 2.16.20 says this of the task that it adds to every role with argument specs.
NOT_OURS = "[DEPRECATION WARNING]: Using a mapping for `action`"


def leaks(text):
    found = (text.find(secret) for secret in (TOKEN, ENGINE_KEY, CLIENT_KEY))
    return [text[max(at - 400, 0) : at + 60] for at in found if at >= 0]


def set_hub(**faults):
    url = "localhost:8080/_faults/distilbert/distilgpt2"
    hosts.execute(
        MIRROR,
        "curl",
        "--silent",
        "--fail",
        "--request",
        "PUT",
        "--data",
        json.dumps({**faults, "address": HOSTS["spark9"].address()}),
        url,
    )


@pytest.fixture
def hub():
    yield set_hub
    set_hub()


@pytest.fixture
def awx(inventory):
    def run(template, credentials=CREDENTIALS, ends="successful", **options):
        job = launch(template, inventory, credentials, **options)
        assert job.status == ends, job.output[-8000:]
        assert leaks(job.record) == []
        return job

    return run


def state(spark):
    return json.loads(spark.file("/var/lib/sparkedge/state.json").content_string)


def release(spark):
    (name,) = state(spark)["current"]
    return name


@pytest.fixture
def fresh(spark, groups):
    """Hosts that nothing was ever deployed on."""
    if spark.run("ls -d /srv/huggingface/hub/models--*").succeeded:
        used = [HOSTS[name] for name in groups["spark"] + groups["edge"]]
        hosts.remove(used)
        hosts.up(used)


@pytest.fixture
def deployed(awx, client, tear_down):
    """Some release of the model, with the credentials' keys."""
    if client.engine_key != ENGINE_KEY:
        tear_down()
    if client.chat("small", key=CLIENT_KEY).status != 200:
        awx("deploy")


@pytest.fixture
def as_awx_left_it(deployed, awx, spark, edge):
    """The inventory's own release and the credential's client, with nothing rolled back."""
    engine = spark.check_output("docker inspect $(docker ps --quiet --filter name=sparkedge-small)")
    has_alice = edge.run("grep -rq alice /etc/nginx/sparkedge").succeeded
    if state(spark)["rejected"] or "SHIPPED_BY=molecule" not in engine or not has_alice:
        awx("deploy")


def test_awx_plans_for_a_fresh_spark(fresh, awx, groups):
    job = awx("plan", answers={"spark_vllm_plan_profiles": "no"})

    assert job.artifacts["sparkedge_plan"][groups["spark"][0]]["verdict"] == "fits"
    assert job.changed == {}


def test_a_slow_download_shows_progress_and_the_next_job_joins_it(fresh, awx, hub, spark, edge, groups):
    """ansible/awx#13161: a silent task loses its job. ansible/ansible#69961: `environment:` shows in a process list."""
    hub(gated=True, approved=True, token=TOKEN, rate=8_000_000)
    processes = []

    def shows_progress(output):
        if "MiB/s, " in output and not processes:
            processes.extend(host.check_output("ps axww") for host in (spark, edge, testinfra.get_host("local://")))
        return bool(processes)

    awx("deploy", ends="canceled", cancel_if=shows_progress)
    job = awx("deploy", verbosity=3)

    assert spark.check_output("journalctl --unit 'sparkedge-job-download-*'").count("Started ") == 1
    assert leaks("\n".join(processes)) == []
    assert job.artifacts["sparkedge_endpoint"][groups["edge"][0]]["models"] == ["small"]


def test_the_credentials_are_the_keys(deployed, client):
    assert client.engine_key == ENGINE_KEY
    assert client.chat("small", key=CLIENT_KEY).status == 200
    assert client.chat("small", key=ENGINE_KEY).status == 401


def test_the_hosts_logged_no_credential(deployed, spark, edge):
    """Ansible logs each module's arguments there, and its masking misses a nested value with a line break."""
    for host in (spark, edge):
        journal = host.check_output("journalctl --output cat")

        assert "Invoked with" in journal
        assert leaks(journal) == []


def test_a_job_needs_nothing_from_an_earlier_one(as_awx_left_it, awx):
    """With no credential for it, the engine key is read from the Spark."""
    job = awx("deploy", {"client keys": CREDENTIALS["client keys"]}, answers={"spark_vllm_update": "no"})

    assert job.changed == {}


def test_awx_reports_the_status(deployed, awx):
    found = awx("status").artifacts["sparkedge_status"]

    assert [host["serving"] for host in found.values()] == [True, True]


def from_a_git_url(user, project):
    user.install(commit(project))
    return {}


def from_a_tarball(user, project):
    user.install(user.build(project))
    return {"ANSIBLE_PIPELINING": "true"}


def from_a_clone(user, project):
    return {"ANSIBLE_PIPELINING": "true", "ANSIBLE_COLLECTIONS_PATH": str(project / "collections")}


@pytest.mark.parametrize(
    ("version", "install"), [("2.15", from_a_git_url), ("2.16", from_a_tarball), ("newest", from_a_clone)]
)
def test_the_playbooks_run_by_name(version, install, deployed, inventory, spark, client, mark, tmp_path_factory):
    """Outside the checkout and with no ansible.cfg."""
    user = User(tmp_path_factory.mktemp("home"), core(version))
    settings = install(user, copy_project(tmp_path_factory.mktemp("project")))
    variables = user.home / "variables.json"
    clients = [{"name": "alice", "key": CLIENT_KEY}]
    variables.write_text(json.dumps({"shipped_by": mark, "edge_nginx_clients": clients}))

    def play(name):
        arguments = ["-i", LAB_VARIABLES, "-i", inventory, "-e", f"@{variables}", f"sparkedge.inference.{name}"]
        output = user.run("ansible-playbook", *arguments, **settings)
        assert "WARNING" not in output.replace(NOT_OURS, ""), output
        assert leaks(output) == []
        return output

    before = release(spark)
    assert "Verdict: fits" in play("plan")
    assert "URL:" in play("site")
    assert release(spark) != before
    assert "small" in play("status")
    assert "OpenAI" in play("clients")
    play("rollback")
    assert release(spark) == before
    play("prune")
    assert client.chat("small", key=CLIENT_KEY).status == 200


def test_awx_rolls_back(deployed, awx, play, spark, groups, mark):
    if not state(spark)["last_good"]:
        play("site.yml", "--limit=spark", shipped_by=mark)
    before = release(spark)

    job = awx("rollback")

    assert job.artifacts["sparkedge_rollback"] == {groups["spark"][0]: [release(spark)]}
    assert release(spark) != before


def test_awx_tears_down(deployed, awx, spark, groups):
    job = awx("teardown", answers={"spark_vllm_remove_weights": "no", "edge_nginx_remove_certificates": "yes"})

    assert job.artifacts["sparkedge_teardown"] == {groups["spark"][0]: {"weights_removed": False}}
    assert spark.check_output("docker ps --quiet") == ""
    assert spark.file("/srv/huggingface/hub/models--distilbert--distilgpt2").is_directory
    assert not any(host["serving"] for host in awx("status", ends="failed").artifacts["sparkedge_status"].values())
