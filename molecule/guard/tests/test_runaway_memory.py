"""The field report's wall 4 at the lab's scale: an engine that loads, then takes the host's memory."""

import json
import threading

BYSTANDER_GIB, MARGIN_GIB, SPIKE_GIB = 4, 3, 6
BYSTANDER = f"import time; held = b'x' * {BYSTANDER_GIB} * 2**30; open('/run/bystander', 'w'); time.sleep(900)"
ENGINE = {"gpu_memory_utilization": 0.1, "kv_cache_memory_bytes": 2**26, "max_model_len": 2048}
MODEL = {"name": "small", "repo": "HuggingFaceTB/SmolLM2-135M-Instruct", "image": "{{ lab_standin_image }}"}
MODEL |= {"vllm_args": ENGINE, "accept_risk": True, "env": {"STANDIN_FAULT": f"allocate_on_request={SPIKE_GIB}"}}


def test_the_guard_ends_the_engine_and_nothing_else(play, spark):
    """vllm-project/vllm#46307: an engine that keeps allocating past its budget."""
    spark.check_output(
        "rm -rf /var/lib/sparkedge/incidents /run/sparkedge/workloads/*; docker ps -aq | xargs -r docker rm -f"
    )
    spark.check_output("systemd-run --collect --unit bystander python3 -c %s", BYSTANDER)
    ssh_answers, done = [], threading.Event()

    def knock():
        while not done.wait(1):
            ssh_answers.append(spark.run("true").succeeded)

    knocker = threading.Thread(target=knock)
    knocker.start()
    try:
        spark.check_output("timeout 120 sh -c 'until test -e /run/bystander; do sleep 0.2; done'")
        available_gib = int(spark.check_output("awk '/MemAvailable/ {print $2}' /proc/meminfo")) / 2**20
        floor = {"spark_guard_floor_gib": round(available_gib - MARGIN_GIB, 1), "spark_vllm_memory_wait_seconds": 2}
        run = play("site.yml", fails=True, spark_vllm_models=[MODEL], **floor)
        assert spark.service("bystander").is_running
    finally:
        done.set()
        knocker.join()
        spark.check_output("systemctl stop bystander")

    incident = json.loads(spark.check_output("cat /var/lib/sparkedge/incidents/*-memory.json"))
    assert incident["subject"] == "small-8000"
    assert " ".join(incident["summary"].split()) in run.text
    assert ssh_answers
    assert all(ssh_answers)
