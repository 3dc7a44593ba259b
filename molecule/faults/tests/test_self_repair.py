"""The host repairs its firewall and its records, and watches one model while another starts."""

import pytest

from lab import hosts
from lab.system import wait_for
from lab.topology import HOSTS

STATE = "/var/lib/sparkedge"
URL = f"http://{HOSTS['spark2'].address()}:8000/health"


def stranger_gets_in():
    return hosts.execute(HOSTS["mirror"], "sh", "-c", f"curl --silent --max-time 3 {URL}; echo $?").strip() == "0"


def wait_until_closed():
    wait_for(lambda: not stranger_gets_in(), "the port to close", seconds=15)


@pytest.mark.core
@pytest.mark.parametrize(
    "damage", ["nft flush table inet sparkedge", "nft insert rule inet sparkedge engines accept", "nft flush ruleset"]
)
def test_changed_rules_are_put_back_with_an_incident(serving, spark, engines, damage):
    spark.check_output(damage)
    wait_until_closed()
    wait_for(lambda: engines.incidents("firewall"), "the incident", seconds=15)
    engines.wait_until_serving()


def test_status_fails_while_nothing_repairs_the_rules(serving, spark, play):
    spark.check_output("systemctl stop sparkedge-supervisor && nft flush table inet sparkedge")
    try:
        assert stranger_gets_in()
        said = play("playbooks/status.yml", "--limit=spark", fails=True).text
    finally:
        spark.check_output("systemctl start sparkedge-supervisor")
    assert "the firewall's rules are not ours" in said
    assert "the supervisor is not running" in said
    wait_until_closed()


@pytest.mark.parametrize(
    "record", [f"{STATE}/staged.json", "/etc/sparkedge/engines.json", f"{STATE}/releases/*/release.json"]
)
def test_a_damaged_record_opens_no_port_and_stops_no_engine(serving, spark, engines, record):
    before = engines.containers()
    spark.check_output(f"truncate --size 0 {record}; nft flush ruleset")
    wait_until_closed()
    wait_for(lambda: engines.incidents("record"), "the incident", seconds=15)
    engines.wait_until_serving()
    assert engines.containers() == before


@pytest.mark.core
@pytest.mark.parametrize("damage", [f"rm {STATE}/state.json", f"rm {STATE}/.copies/state.json {STATE}/state.json"])
def test_a_lost_state_is_written_again_from_its_copy_or_the_engines(serving, spark, engines, damage):
    containers, current = engines.containers(), engines.state()["current"]
    spark.check_output(damage)
    wait_for(lambda: engines.incidents("record"), "the incident", seconds=15)
    assert (engines.containers(), engines.state()["current"]) == (containers, current)


def test_a_death_is_noticed_while_another_model_starts(play, model, spark, engines, client):
    engines.behave()
    play("site.yml", spark_vllm_models=model() + model(name="second"))
    engines.misbehave_from_next_start("slow_start=20")
    spark.check_output("docker kill sparkedge-small-8000")
    wait_for(lambda: engines.incidents("crash"), "the first death")
    wait_for(
        lambda: (
            spark.run("docker logs sparkedge-small-8000 | grep 'to load'").succeeded and len(engines.containers()) == 2
        ),
        "its start",
    )
    spark.check_output("docker kill sparkedge-second-8001; rm /var/cache/sparkedge/compiled/*/standin-fault")
    wait_for(lambda: len(engines.incidents("crash")) == 2, "the second death")
    assert client.chat("small").status == 503
    wait_for(lambda: client.chat("second").status == 200, "the second model")


def test_a_rollback_fetches_what_was_pruned_before_it_stops_an_engine(serving, deploy, play, spark, engines, client):
    deploy(image="{{ lab_standin_next_image }}")
    earlier = engines.state()["current"]
    deploy()
    spark.check_output("docker system prune --all --force; rm -r /srv/huggingface/hub/models--HuggingFaceTB*")
    with client.no_failed_request("chat:small"):
        assert "is pulled again" in play("playbooks/rollback.yml", spark_vllm_gapless=True).text
    assert engines.state()["current"] == earlier
    assert engines.have_weights()


@pytest.mark.core
def test_an_engine_that_somebody_started_by_hand_is_removed(serving, spark, engines):
    (own,), (release,) = engines.containers(), engines.state()["current"]
    spark.check_output(f"cd {STATE}/releases/{release} && SPARKEDGE_PORT=8500 docker compose up --detach")
    wait_for(lambda: engines.incidents("stray"), "the incident", seconds=40)
    assert engines.containers() == [own]


def test_the_weights_of_the_way_back_are_fetched_before_a_change(serving, deploy, spark, engines):
    spark.check_output("rm -r /srv/huggingface/hub/models--HuggingFaceTB*")
    flags = "{{ lab_vllm_args | combine({'max_model_len': 512}) }}"
    run = deploy(fails=True, repo="distilbert/distilgpt2", vllm_args=flags, env={"STANDIN_FAULT": "exit=0.1"})
    assert "The last good deployment is serving" in run.text
    engines.wait_until_serving()
