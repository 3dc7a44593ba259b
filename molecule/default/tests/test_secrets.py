"""Secrets are searched for here and not on a host, where the search itself would put them in sudo's log."""

import json
import re

import pytest

from lab import hosts, scenario
from lab.topology import HOSTS

TOKEN = "hf_CanaryThatMustShowUpNowhere0123456789"
KEY = "sk-CanaryThatOnlyTheEngineAndNginxMayKnow"

EXPOSED = """
ps axww
journalctl --output export | tr -cd '[:print:]\\n'
find /var/log -type f ! -path '/var/log/journal/*' -exec cat {} + | tr -cd '[:print:]\\n'
for container in $(docker ps --all --quiet 2>/dev/null); do docker logs $container 2>&1; done
find /var/lib/sparkedge -name 'compose*' -exec cat {} + 2>/dev/null
find /etc /run/sparkedge /var/lib/sparkedge* -type f -perm -o=r -size -64k -exec grep -Ih sk- {} + 2>/dev/null
true
"""
WATCH_PROCESSES = """
import glob, time
seen = set()
with open("/root/processes", "wb", buffering=0) as record:
    while True:
        for path in glob.glob("/proc/[0-9]*/cmdline"):
            try:
                line = open(path, "rb").read()
            except OSError:
                continue
            if line not in seen:
                seen.add(line)
                record.write(line.replace(bytes(1), b" ") + bytes([10]))
        time.sleep(0.05)
"""


def leaks(text, *secrets):
    return [line[:300] for line in text.splitlines() if any(secret in line for secret in secrets)]


@pytest.fixture
def key(client):
    return client.engine_key


@pytest.fixture
def solo(machine):
    hosts.remove([HOSTS["solo"]])
    hosts.up([HOSTS["solo"]])
    yield machine("solo")
    hosts.remove([HOSTS["solo"]])


@pytest.mark.core
def test_the_generated_key_is_strong_and_private(spark, key):
    assert re.fullmatch("sk-[0-9a-f]{64}", key)
    assert spark.file("/etc/sparkedge/.env").mode == 0o600


@pytest.mark.core
def test_no_log_and_no_process_list_holds_a_secret(spark, edge, client, key):
    assert client.chat().status == 200
    for host, sign in ((spark, "Application startup complete"), (edge, "/v1/chat/completions")):
        exposed = host.check_output(EXPOSED)
        assert sign in exposed
        assert not leaks(exposed, TOKEN, key, client.environment["OPENAI_API_KEY"])


@pytest.mark.core
def test_the_engine_is_offline_and_never_sees_the_token(spark, engine):
    (container,) = json.loads(spark.check_output("docker inspect %s", engine))
    assert "HF_HUB_OFFLINE=1" in container["Config"]["Env"]
    assert TOKEN not in json.dumps(container)
    weights = [mount for mount in container["Mounts"] if mount["Source"].startswith("/srv/huggingface")]
    assert weights
    assert not any(mount["RW"] for mount in weights)


@pytest.mark.core
def test_the_token_is_gone_after_the_download(spark):
    folders = "/etc /home /root /run /srv /tmp /var/cache/sparkedge /var/lib/sparkedge"
    assert spark.run(f"grep -rlsI -D skip --exclude-dir docker 'Canary[T]hatMust' {folders}").stdout == ""


def test_one_machine_in_both_groups_deploys_verbosely_and_shows_no_secret(solo, tmp_path):
    """A first run is the one that writes the secrets. The stand-in keeps it short."""
    inventory = tmp_path / "hosts"
    inventory.write_text("[spark]\nsolo\n[edge]\nsolo\n")
    model = {
        "name": "small",
        "repo": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "image": "{{ lab_standin_image }}",
        "vllm_args": "{{ lab_vllm_args }}",
    }
    solo.check_output("systemd-run python3 -c %s", WATCH_PROCESSES)

    run = scenario.play(
        inventory,
        "site.yml",
        "-vvv",
        "--diff",
        spark_vllm_models=[model],
        spark_vllm_hf_token=TOKEN,
        spark_vllm_api_key=KEY,
    )

    assert scenario.Client("solo", "solo").chat(key=KEY).status == 200
    processes = solo.file("/root/processes").content_string
    assert "vllm serve" in processes
    assert not leaks(run.output + processes + solo.check_output(EXPOSED), TOKEN, KEY)
