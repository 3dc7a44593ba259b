"""The host looks after its engine with no controller, and knows when to give up."""

import pytest

from lab.system import wait_for

pytestmark = pytest.mark.usefixtures("serving")

STREAM = 'curl -sN -H "Authorization: Bearer $OPENAI_API_KEY" --json @- $OPENAI_BASE_URL/completions | tail -c 20'


def test_a_crash_loop_ends_until_the_next_run(engines, spark, play, client):
    """eugr/spark-vllm-docker#257. The fault lies in the compile cache, which so outlives the container."""
    # As an hour after its switch, when it has no way back.
    spark.check_output("echo %s > /var/lib/sparkedge/probation.json", '{"format": 1, "began": {}}')
    engines.misbehave_from_next_start("exit=0.1")
    spark.check_output("docker kill %s", *engines.containers())
    wait_for(lambda: engines.incidents("given_up"), "the supervisor to give up")
    assert client.chat("small").status == 503
    assert "NOT SERVING: given_up" in play("playbooks/status.yml", fails=True).text
    engines.behave()
    play("site.yml")
    assert client.chat("small").status == 200


def test_a_killed_engine_leaves_no_shared_memory_behind(engines, spark):
    (container,) = engines.containers()
    size = spark.check_output(f"docker exec {container} sh -c 'touch /dev/shm/segment && df -h --output=size /dev/shm'")
    spark.check_output("docker kill %s", container)
    assert size.split()[-1] == "16G"
    assert not spark.file("/dev/shm/segment").exists
    wait_for(lambda: engines.containers() not in ([], [container]), "a restart")
    engines.wait_until_serving()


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
