"""The manual's plays and playbook commands, run in the lab. Only what names a host, a model or a key is replaced."""

import shlex

import pytest

from lab.topology import HOSTS
from tools import manual

KEY = "sk-FromTheManual0123456789abcdef"
PLAYS = {example.page.parent.name: example for example in manual.examples("yaml") if "hosts:" in example.text}
# The commands for an installed collection are in test_shipped.py, the one for AWX in tests/packaging, and
# those of `sparkedge` in the scenario gb10.
COMMANDS = dict.fromkeys(
    shlex.join(words[1:])
    for example in manual.examples(*manual.SHELLS)
    for words in example.commands
    if words[0] == "ansible-playbook" and words[1].startswith(("site.yml", "playbooks/"))
)
SHOWN = {
    "site.yml": "/v1/chat/completions",
    "playbooks/team.yml": "sparkedge-handover-default.txt",
    "playbooks/clients.yml": "Codex CLI with qwen36",
}


def models(mark="first"):
    entry = {"name": "qwen36", "repo": "distilbert/distilgpt2", "image": "{{ lab_standin_image }}"}
    return [{**entry, "vllm_args": "{{ lab_vllm_args | combine({'max_model_len': 512}) }}", "env": {"MARK": mark}}]


def running_mark(spark):
    return spark.check_output("docker exec $(docker ps --quiet --filter name=sparkedge-qwen36) printenv MARK")


@pytest.fixture
def deployed(play, spark, client, tear_down):
    if client.engine_key != KEY:
        tear_down()
    if client.chat("qwen36", key=KEY).status != 200 or running_mark(spark) != "first":
        play("site.yml", spark_vllm_models=models(), spark_vllm_api_key=KEY)


def test_each_role_stands_alone(tear_down, play, client, groups, tmp_path):
    tear_down()
    assert set(PLAYS) == {"edge_nginx", "spark_guard", "spark_vllm"}
    playbook = tmp_path / "roles.yml"
    playbook.write_text("".join(PLAYS[role].text for role in ("spark_guard", "spark_vllm", "edge_nginx")))
    spark, edge = (HOSTS[groups[name][0]] for name in ("spark", "edge"))
    ours = {
        "spark_guard_floor_gib": 1,
        "spark_vllm_models": models(),
        "spark_vllm_api_key": KEY,
        "spark_vllm_allowed_networks": [edge.address()],
        "vault_engine_key": KEY,
        "edge_nginx_domain": edge.public_name,
        "edge_nginx_acme_email": "ops@lab.test",
        "edge_nginx_backends": [{"name": "qwen36", "servers": [f"{spark.address()}:8000"]}],
    }

    play(str(playbook), **ours)

    assert client.chat("qwen36", key=KEY).status == 200
    assert play(str(playbook), **ours).changed == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_runs(command, deployed, play, spark, client, tmp_path):
    playbook, *arguments = shlex.split(command)

    run = play(playbook, *arguments, spark_vllm_models=models(), edge_nginx_handover_dir=str(tmp_path))

    assert SHOWN.get(playbook, "") in run.text
    assert running_mark(spark) == "first"
    assert client.chat("qwen36", key=KEY).status == 200
