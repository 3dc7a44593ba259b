"""Status, the firewall, pruning, teardown, and taking over a Spark that was set up by hand."""

import json

import pytest

from lab.system import wait_for

FOLDER = "/home/admin/docker/vllm/small"
OLD_KEY = "sk-made-by-hand"


@pytest.fixture
def torn_down(play, spark, engines):
    """A Spark with nothing of ours but the weights, and an edge with no keys."""
    if not engines.have_weights():
        play("site.yml")
    play("playbooks/teardown.yml", edge_nginx_remove_keys=True)
    spark.check_output("rm -rf /home/admin/.cache/huggingface")
    yield
    spark.run(f"docker rm --force by-hand spare; rm -rf {FOLDER}")


def test_status_shows_every_host(serving, play):
    screen = play("playbooks/status.yml").text
    for words in (
        "spark spark2",
        "small on port 8000: answered",
        "SmolLM2-135M-Instruct at",
        "guard: armed",
        "locking its memory takes CAP_IPC_LOCK",  # which the lab's hosts lack
        "edge edge2",
    ):
        assert words in screen


def test_prune_keeps_what_a_rollback_needs(serving, deploy, play, spark, engines):
    deploy(image="{{ lab_standin_next_image }}")
    deploy()
    deploy(env={"MARK": "newest"})
    spark.check_output("mkdir -p /srv/huggingface/hub/models--somebody--else/blobs")
    assert "standin:2" in play("playbooks/prune.yml").text
    assert spark.run("docker image inspect mirror.lab.internal:5000/standin:2").failed
    assert spark.file("/srv/huggingface/hub/models--somebody--else").exists
    assert len(spark.file("/var/lib/sparkedge/releases").listdir()) == 2
    play("playbooks/rollback.yml", "--limit=spark")
    assert engines.mark() is None


def test_teardown_leaves_weights_and_certificates(serving, play, spark, edge, engines):
    play("playbooks/teardown.yml")
    assert engines.containers() == []
    assert (
        spark.check_output("find /etc /opt /var/lib /var/cache -xdev -maxdepth 4 -path '*sparkedge*' ! -type d") == ""
    )
    assert spark.run("(nft list tables; systemctl list-units --all) | grep sparkedge").stdout == ""
    assert engines.have_weights()
    assert edge.run("ls /etc/letsencrypt/live/*/fullchain.pem").succeeded
    assert play("playbooks/teardown.yml").changed == 0


def test_a_hand_made_spark_is_taken_over_with_its_key_and_weights(torn_down, play, model, spark, engines, client):
    service = {
        "image": "mirror.lab.internal:5000/standin:1",
        "container_name": "by-hand",
        "network_mode": "host",
        "restart": "unless-stopped",
        "environment": ["VLLM_API_KEY=${VLLM_API_KEY}"],
        "volumes": ["/home/admin/.cache/huggingface:/root/.cache/huggingface"],
        "command": "small --port 8000 --gpu-memory-utilization 0.2",
    }
    spark.check_output(f"mkdir -p {FOLDER} /home/admin/.cache; mv /srv/huggingface /home/admin/.cache/")
    spark.check_output("rm -r /home/admin/.cache/huggingface/hub/models--*/.sparkedge")
    spark.check_output(f"echo %s > {FOLDER}/compose.yml", json.dumps({"services": {"vllm": service}}))
    spark.check_output(f"printf %s %s > {FOLDER}/.env", "%s", f'# mine\r\nexport VLLM_API_KEY="{OLD_KEY}" # key\r\n')
    spark.check_output(f"cd {FOLDER} && docker compose up --detach")
    # A newer service of the same project, which does not run.
    services = {"vllm": service, "spare": {**service, "container_name": "spare"}}
    spark.check_output(f"echo %s > {FOLDER}/compose.yml", json.dumps({"services": services}))
    spark.check_output(f"cd {FOLDER} && docker compose create spare")
    wait_for(lambda: spark.run("curl --fail localhost:8000/health").succeeded, "the hand-made engine")
    weights = (
        "stat -L -c '%i %Y' /home/admin/.cache/huggingface/hub/models--HuggingFaceTB*/snapshots/*/model.safetensors"
    )
    before = spark.check_output(weights)

    assert "spark_vllm_take_over" in play("site.yml", fails=True).text
    settings = {"spark_vllm_take_over": FOLDER, "spark_vllm_cache_dir": "/home/admin/.cache/huggingface/hub"}
    run = play("site.yml", fails=True, spark_vllm_models=model(env={"STANDIN_FAULT": "exit"}), **settings)
    assert "hand-made engine was started again" in run.text
    assert spark.docker("by-hand").is_running

    play("site.yml", **settings)
    assert not spark.docker("by-hand").is_running
    assert client.chat(key=OLD_KEY).status == 200
    assert spark.check_output(weights) == before
