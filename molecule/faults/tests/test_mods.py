"""A recipe's mod, from the controller's folder into a derived image and out of the host again."""

import pytest

DERIVED = "docker image ls --quiet --no-trunc sparkedge-mods"
RECIPE = """
model: HuggingFaceTB/SmolLM2-135M-Instruct
mods: [mods/template]
command: vllm serve {model} --port 9999 --chat-template fixed.jinja
"""


@pytest.fixture
def deploy_recipe(deploy, tmp_path):
    (tmp_path / "mods/template").mkdir(parents=True)
    (tmp_path / "recipe.yaml").write_text(RECIPE)

    def run(script, **keys):
        (tmp_path / "mods/template/run.sh").write_text(f"#!/bin/bash\n{script}\n")
        return deploy(recipe=str(tmp_path / "recipe.yaml"), **keys)

    return run


def test_a_mod_is_applied_once_without_secrets_and_pruned(serving, deploy_recipe, deploy, play, spark, engines, mark):
    before = engines.containers()
    assert "mods/template" in deploy_recipe("true", fails=True).text
    assert "mods/template failed" in deploy_recipe("false", trust_mods=True, fails=True).text
    assert "has no file fixed.jinja" in deploy_recipe("true", trust_mods=True, fails=True).text
    assert engines.containers() == before

    script = f'echo {mark} >> "$WORKSPACE_DIR/fixed.jinja"; env > /seen'
    deploy_recipe(script, trust_mods=True)
    engine = engines.inspect()
    assert engine["Image"] in spark.check_output(DERIVED)
    seen = spark.check_output("docker exec %s cat /seen", engine["Id"])
    assert "WORKSPACE_DIR" in seen and "VLLM_API_KEY" not in seen and "HF_TOKEN" not in seen

    deploy_recipe(script, trust_mods=True, env={"MARK": mark})
    assert engines.inspect()["Image"] == engine["Image"]
    assert spark.check_output("docker exec %s cat fixed.jinja", engines.inspect()["Id"]) == mark

    deploy(env={"MARK": f"{mark}-plain"})
    assert engines.inspect()["Image"] != engine["Image"]
    deploy()
    assert "sparkedge-mods" in play("playbooks/prune.yml").text
    assert spark.check_output(DERIVED) == ""
