from lab.system import wait_for


def test_both_hosts_serve_again_after_a_restart(reboot, groups, spark, client):
    started = "docker ps --quiet | xargs docker inspect --format {{.State.StartedAt}}"
    before = spark.check_output(started)
    reboot(groups["spark"][0])
    reboot(groups["edge"][0])
    wait_for(lambda: client.chat("smollm2").status == 200, "an answer after the restart", seconds=900)
    assert spark.check_output(started) != before
