"""The options that the other scenarios leave at their defaults."""

import json
import secrets

import pytest

from lab import hosts
from lab.topology import HOSTS

pytestmark = pytest.mark.usefixtures("serving")

WEIGHTS = "/srv/huggingface/hub/models--HuggingFaceTB--SmolLM2-135M-Instruct/snapshots/*/model.safetensors"


@pytest.fixture
def sudo_password(groups, serving):
    """Has sudo ask for a password, as it does for the user that DGX OS makes."""
    password, rule = secrets.token_hex(), "/etc/sudoers.d/ask"

    def everywhere(script):
        for name in groups["spark"] + groups["edge"]:
            hosts.execute(HOSTS[name], "sh", "-c", script)

    everywhere(f"echo admin:{password} | chpasswd && echo 'admin ALL=(ALL) PASSWD: ALL' > {rule}")
    yield password
    everywhere(f"rm {rule}")


def test_sudo_may_ask_for_a_password(play, model, client, sudo_password, mark):
    assert "Missing sudo password" in play("site.yml", fails=True).text
    change = {"spark_vllm_models": model(env={"MARK": mark}, aliases=["asked"]), "spark_vllm_verify_weights": True}
    run = play("site.yml", "-vvv", ansible_become_password=sudo_password, **change)
    assert client.chat("asked").status == 200
    assert sudo_password not in run.output
    play("playbooks/rollback.yml", ansible_become_password=sudo_password)
    assert client.chat("small").status == 200


def test_each_tag_runs_its_part_alone(play, model, engines, client):
    change = {"spark_vllm_models": model(env={"MARK": "tagged"}, aliases=["tagged"])}
    assert play("site.yml", "--tags=preflight", **change).changed == 0
    assert "without skipping it" in play("site.yml", "--skip-tags=preflight", fails=True, **change).text
    assert "edge_nginx :" not in play("site.yml", "--tags=spark_vllm", **change).text
    assert engines.mark() == "tagged"
    assert play("site.yml", "--tags=edge_nginx").count("changed")["spark2"] == 0
    assert client.chat("tagged").status == 200


def test_weights_are_hashed_and_repaired_on_request(play, spark):
    def digest():
        return spark.check_output(f"sha256sum {WEIGHTS}")

    whole = digest()
    spark.check_output(f"printf rot | dd of=$(readlink -f {WEIGHTS}) bs=1 seek=1000000 conv=notrunc")
    play("site.yml")
    assert digest() != whole
    play("site.yml", spark_vllm_verify_weights=True)
    assert digest() == whole


def test_an_image_stays_pinned_until_an_update(deploy, engines, spark, mark):
    tag = f"{mark}:latest"

    def build(edition):
        base = spark.check_output("docker images --format '{{.Repository}}:{{.Tag}}' '*/standin:1'")
        container = spark.check_output("docker create %s", base)
        image = spark.check_output(f"docker commit --change 'LABEL edition={edition}' {container} {tag}")
        spark.check_output("docker rm %s", container)
        return image

    first = build(1)
    deploy(image=tag)
    second = build(2)
    deploy(image=tag)
    assert engines.inspect()["Image"] == first
    deploy(image=tag, variables={"spark_vllm_update": True})
    assert engines.inspect()["Image"] == second


def test_one_model_is_rolled_back_and_the_other_stays(play, model, spark, client):
    def marks():
        names = sorted(spark.check_output("docker ps --format {{.Names}}").split(), reverse=True)
        return [spark.check_output("docker exec %s printenv MARK", name) for name in names]

    for mark in ("old", "new"):
        play("site.yml", spark_vllm_models=model(env={"MARK": mark}) + model(name="second", env={"MARK": mark}))
    play("playbooks/rollback.yml", spark_vllm_rollback_model="second")
    assert marks() == ["new", "old"]
    assert client.chat("second").status == 200
    play("site.yml")
    assert "second" not in [each["id"] for each in client.request("/v1/models").json()["data"]]


def test_the_address_the_probe_and_the_edges_options_take_effect(play, client, edge):
    origin, address = "https://chat.example.org", HOSTS["spark2"].address()
    options = {"edge_nginx_extra_routes": ["/version"], "edge_nginx_cors_origins": [origin]}
    if "/version" in edge.check_output("nginx -T"):
        play("site.yml", "--limit=edge")
    assert client.request("/version").status == 404
    run = play("site.yml", spark_vllm_address=address, spark_vllm_probe_host="", **options)
    assert "-> edge2" not in run.output.partition("Prove the path")[2].partition("PLAY")[0]
    assert address in edge.check_output("nginx -T")
    reply = client.request("/version", options=["--include", "--header", f"Origin: {origin}"])
    assert (reply.status, f"access-control-allow-origin: {origin}" in reply.body.lower()) == (200, True)


def test_a_profile_of_ones_own_is_deployed(play, engines, tmp_path):
    profile = {"repo": "HuggingFaceTB/SmolLM2-135M-Instruct", "env": {"MARK": "profiled"}}
    (tmp_path / "mine.yml").write_text(json.dumps(profile))
    entry = {"name": "small", "profile": "mine", "image": "{{ lab_standin_image }}", "vllm_args": "{{ lab_vllm_args }}"}
    play("site.yml", spark_vllm_models=[entry], spark_vllm_profile_dirs=[str(tmp_path)])
    assert engines.mark() == "profiled"
