"""The host looks after its engine with no controller, and knows when to give up."""

import time

import pytest

from lab.system import wait_for

STREAM = 'curl -sN -H "Authorization: Bearer $OPENAI_API_KEY" --json @- $OPENAI_BASE_URL/completions | tail -c 20'


@pytest.fixture(autouse=True)
def new_engine(play, model, engines, spark, mark):
    """A switch to a new release, which also clears the count of failures that these tests read."""
    engines.behave()
    play("site.yml", spark_vllm_models=model(env={"MARK": mark}))
    # As an hour later, when it has no way back.
    spark.check_output("echo %s > /var/lib/sparkedge/probation.json", '{"format": 1, "began": {}}')
    yield
    engines.behave()


def test_a_crash_loop_ends_and_stays_ended(engines, spark, play, reboot, client):
    """eugr/spark-vllm-docker#257. The fault lies in the compile cache, which so outlives the container."""
    engines.misbehave_from_next_start("exit")
    spark.check_output("docker kill %s", *engines.containers())
    wait_for(lambda: engines.incidents("given_up"), "the supervisor to give up")
    first, second, third = (incident["time"] for incident in engines.incidents("crash"))
    assert second - first >= 2 + 2  # the delay, and the engine's two seconds of life
    assert third - second >= 4 + 2
    assert client.chat("small").status == 503

    reboot("spark2")
    assert "NOT SERVING: given_up" in play("playbooks/status.yml", fails=True).text
    assert len(engines.incidents("crash")) == 3
    assert engines.containers() == []


def test_a_killed_engine_leaves_no_shared_memory_behind(engines, spark):
    (container,) = engines.containers()
    size = spark.check_output(f"docker exec {container} sh -c 'touch /dev/shm/segment && df -h --output=size /dev/shm'")
    spark.check_output("docker kill %s", container)
    assert size.split()[-1] == "16G"
    assert not spark.file("/dev/shm/segment").exists
    wait_for(lambda: engines.containers() not in ([], [container]), "a restart")
    engines.wait_until_serving()


def test_a_start_that_the_host_did_not_survive_counts_as_failed(engines, spark, reboot):
    engines.misbehave_from_next_start("slow_start=600")
    for failures in (1, 2, 3):
        reboot("spark2")
        wait_for(engines.containers, "a start")
        assert engines.state()["failures"] == {"small": failures}
    reboot("spark2")
    time.sleep(15)  # longer than the next delay would be
    assert engines.containers() == []


def test_a_hung_engine_is_restarted_and_a_busy_one_is_not(engines, client):
    """azrtydxb/Fastllm-proxy#19, after the deployment."""
    engines.wait_until_serving()
    before = engines.containers()
    engines.misbehave("slow_tokens=1")
    assert (
        "[DONE]"
        in client.run(
            "sh", "-c", STREAM, stdin='{"model": "small", "prompt": "a", "max_tokens": 22, "stream": true}'
        ).stdout
    )
    assert engines.containers() == before

    engines.misbehave("hang")
    wait_for(lambda: engines.incidents("hang"), "the hang to be noticed")
    engines.wait_until_serving()
    assert engines.containers() != before


def test_a_trusted_model_comes_back_with_no_network(engines, spark, reboot):
    rules = "table inet offline { chain out { type filter hook output priority 0; oifname != lo ct state new drop; }; }"
    unit = (
        "[Unit]\nBefore=docker.service\n[Service]\nType=oneshot\nExecStart=nft -f /etc/offline.nft\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    spark.check_output("echo %s > /etc/offline.nft; echo %s > /etc/systemd/system/offline.service", rules, unit)
    spark.check_output("systemctl enable offline")
    try:
        reboot("spark2")
        engines.wait_until_serving()
        assert spark.run("curl --max-time 2 mirror.lab.internal:8080").failed
    finally:
        spark.check_output("systemctl disable offline; nft delete table inet offline")
