"""All of the Spark's files are damaged at once. tests/damage.py says what must come of each."""

from fnmatch import fnmatch

import pytest

from lab import hosts
from lab.system import wait_for
from lab.topology import HOSTS
from tests.damage import DAMAGES, ELSEWHERE, RECORDS, REMADE, RESTORED, SET_ASIDE, SPARK, STATE

OURS = f"/etc/sparkedge /etc/systemd/system/sparkedge-* {STATE} /var/cache/sparkedge /opt/sparkedge /run/sparkedge*"
SERVICES = "sparkedge-supervisor sparkedge-report"
KNOCK = f"curl --silent --max-time 3 http://{HOSTS['spark2'].address()}:8000/health; echo $?"


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    """With these the Spark has every file that it can have."""
    extra = tmp_path_factory.mktemp("extra") / "notes.txt"
    extra.write_text("A file that the engine is given.\n")
    model = {
        "name": "small",
        "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "image": "{{ lab_standin_image }}",
        "vllm_args": "{{ lab_vllm_args }}",
        "chat_template": "{% raw %}{% for message in messages %}{{ message.content }}{% endfor %}{% endraw %}",
        "extra_files": [{"src": str(extra)}],
    }
    return {"spark_vllm_models": [model], "spark_guard_webhook_url": "http://127.0.0.1:9/hook"}


@pytest.fixture(scope="module", autouse=True)
def deployed(play, spark, variables):
    play("site.yml", **variables)
    spark.check_output(f"""echo '{{"format": 1, "models": {{}}}}' > {STATE}/pauses.json""")
    # After an earlier test's teardown, the image is one that was there already.
    spark.check_output(f"""cd {STATE}; test -e images.json || echo '{{"format": 1, "pulled": {{}}}}' > images.json""")
    for name in ("pauses.json", "images.json"):
        wait_for(lambda name=name: spark.file(f"{STATE}/.copies/{name}").exists, "the supervisor's copy")
    yield
    play("site.yml")


@pytest.fixture(autouse=True)
def client_as_set_up(deployed, client, monkeypatch):
    """The lab's client reads its settings from the hosts' files, which a real one does not."""
    monkeypatch.setattr(type(client), "environment", client.environment)


def checksums(spark):
    """Of the files of what serves. Earlier tests may have left other models' too."""
    lines = spark.check_output(f"find {OURS} {RECORDS} -type f -exec sha256sum {{}} + 2>/dev/null; true").splitlines()
    found = {path: checksum for checksum, path in (line.split(maxsplit=1) for line in lines)}
    compose = spark.check_output("cat $(sed -n 's/SPARKEDGE_RELEASE=//p' /run/sparkedge/engines/*.env)/compose.yml")

    def is_unused(path):
        is_other_model = "/models--" in path and path.split("/")[4] not in compose
        return is_other_model or ("/sparkedge/extra/" in path and path not in compose)

    return {path: checksum for path, checksum in found.items() if not is_unused(path)}


def outcome(path):
    found = next((outcome for pattern, outcome in SPARK.items() if fnmatch(path, pattern)), None)
    assert found, f"{path} has no row in tests/damage.py"
    return found


def damage(spark, kind, paths):
    hosts.execute(HOSTS["spark2"], "sh", "-ec", "\n".join(map(DAMAGES[kind], paths)))


def assert_serves_and_is_closed(client, key):
    assert [client.chat("small", one).status for one in (key, "sk-wrong")] == [200, 401]
    assert hosts.execute(HOSTS["mirror"], "sh", "-c", KNOCK).strip() != "0"


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=[pytest.mark.core] * (kind == "empty")) for kind in DAMAGES])
def test_damage_is_survived_named_and_mended_by_the_next_run(play, spark, client, engines, variables, kind):
    """The Spark's own services are stopped, or they would mend most of it before status.yml looks."""
    key, containers = client.environment["OPENAI_API_KEY"], engines.containers()
    spark.check_output(f"systemctl stop {SERVICES}")
    before = {path: checksum for path, checksum in checksums(spark).items() if outcome(path) != ELSEWHERE}
    absent = [
        row for row, one in SPARK.items() if one in (RESTORED, REMADE) and not any(fnmatch(at, row) for at in before)
    ]
    assert absent == []
    damage(spark, kind, before)

    status = play("playbooks/status.yml", "--limit=spark", fails=True).text
    assert_serves_and_is_closed(client, key)
    named = (RESTORED, REMADE) if kind == "missing" else (RESTORED, REMADE, SET_ASIDE)
    assert [path for path in before if outcome(path) in named and f"FAULT: {path} is" not in status] == []

    play("site.yml", **variables)
    after = checksums(spark)
    assert [path for path, was in before.items() if outcome(path) == RESTORED and after.get(path) != was] == []
    assert [path for path in before if outcome(path) == REMADE and path not in after] == []
    assert "FAULT" not in play("playbooks/status.yml").text
    assert engines.containers() == containers
    assert containers[0] in spark.check_output("cat /run/sparkedge/workloads/*.json")
    assert_serves_and_is_closed(client, key)


def test_the_spark_comes_back_from_a_power_cut_that_emptied_its_records(play, spark, client, engines, reboot):
    key, current = client.environment["OPENAI_API_KEY"], engines.state()["current"]
    records = [path for path in checksums(spark) if path.startswith(("/etc/sparkedge/", STATE))]
    records = [path for path in records if outcome(path) == RESTORED]
    spark.check_output(f"systemctl stop {SERVICES}")
    damage(spark, "empty", records)
    reboot("spark2")
    wait_for(lambda: client.chat("small", key).status == 200, "an answer")
    assert engines.state()["current"] == current
    assert_serves_and_is_closed(client, key)
    status = play("playbooks/status.yml", "--limit=spark", fails=True).text
    assert [path for path in records if path not in status] == []


def test_damaged_copies_are_made_again(play, spark, variables):
    play("site.yml", **variables)
    before = {path: checksum for path, checksum in checksums(spark).items() if "/.copies/" in path}
    damage(spark, "cut short", before)
    play("site.yml", "--limit=spark", **variables)
    wait_for(lambda: before.items() <= checksums(spark).items(), "the copies", seconds=15)


def test_on_a_full_disk_a_change_is_refused_and_a_pause_is_not(play, spark, client, engines, variables):
    """Only the collection's own folders are on small disks. Docker's is not."""
    key, containers, folders = client.environment["OPENAI_API_KEY"], engines.containers(), (STATE, "/etc/sparkedge")
    for folder in folders:
        spark.check_output(
            f"cp -a {folder} /tmp/kept && mount -t tmpfs -o size=90m small {folder} && cp -a /tmp/kept/. {folder}"
            f" && rm -r /tmp/kept && ! cat /dev/zero > {folder}/filler"
        )
    try:
        status = play("playbooks/status.yml", "--limit=spark", fails=True).text
        assert [folder for folder in folders if f"the disk of {folder} is full" not in status] == []
        refused = play("site.yml", fails=True, **variables, spark_vllm_hang_seconds=99).text
        assert "is full. Free some space" in refused and "Traceback" not in refused
        assert engines.containers() == containers
        assert_serves_and_is_closed(client, key)

        assert "GiB is free" in play("playbooks/pause.yml", **variables).text
        assert engines.containers() == []
        play("playbooks/resume.yml", **variables)
        spark.check_output(f"cat /dev/zero >> {STATE}/filler; docker kill %s", *(containers := engines.containers()))
        wait_for(lambda: engines.containers() not in ([], containers), "a restart")
        engines.wait_until_serving()
        assert engines.incidents("disk")
    finally:
        spark.check_output(f"umount --lazy {' '.join(folders)}")
