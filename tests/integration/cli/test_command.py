"""The command and the real playbooks, with a Spark that is off. The scenario gb10 has one that is on."""

import functools
import json
import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from lab.system import CHECKOUT

OFF = "--spark=127.0.0.1:9"


@pytest.fixture
def sparkedge(tmp_path):
    def run(*words, cwd=tmp_path, fails=False):
        done = subprocess.run(
            [sys.executable, "-m", "sparkedge_cli", *words],
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": f"{CHECKOUT}:{CHECKOUT}/collections", "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout + done.stderr

    return run


@pytest.fixture
def inventory(sparkedge, tmp_path):
    sparkedge("init", OFF)
    return tmp_path / "sparkedge/inventory.yml"


@pytest.fixture
def web(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "serve.sh").write_text("docker run example/vllm:1 vllm serve org/model --max-model-len 4096\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("options", "spark", "edge", "settings"),
    [
        (["--spark=me@spark"], {"my-spark": {"ansible_host": "spark", "ansible_user": "me"}}, ["my-spark"], "local"),
        (["--spark=a", "--edge=b", "--domain=llm.example.org"], {"a": None}, ["b"], None),
        (["--spark=a", "--spark=b", "--domain=a.local"], {"a": None, "b": None}, ["a"], "local"),
    ],
)
def test_init_writes_what_its_options_say_and_never_over_a_project(sparkedge, tmp_path, options, spark, edge, settings):
    sparkedge("init", *options)
    groups = yaml.safe_load((tmp_path / "sparkedge/inventory.yml").read_text())
    assert (groups["spark"]["hosts"], list(groups["edge"]["hosts"])) == (spark, edge)
    assert groups["edge"]["vars"].get("edge_nginx_tls") == settings
    assert "exists already" in sparkedge("init", cwd=tmp_path / "sparkedge", fails=True)


def test_a_plan_needs_no_project_and_says_what_it_chose(sparkedge, tmp_path):
    assert "has a profile, gpt-oss-20b" in sparkedge("plan", "https://huggingface.co/openai/gpt-oss-20b")
    assert list(tmp_path.iterdir()) == []
    assert "sparkedge init" in sparkedge("status", fails=True)


def test_a_plan_is_of_what_up_would_deploy_from_any_folder_of_the_project(sparkedge, inventory):
    (deep := inventory.parent / "a/b").mkdir(parents=True)
    before = inventory.read_bytes()

    def planned(*words):
        plans = sparkedge("plan", *words, "--memory=121", "--json", cwd=deep)["stats"]["sparkedge_plan"]
        return [model["name"] for model in plans["127.0.0.1"]["models"]]

    assert planned("qwen3-embedding-0.6b") == ["qwen36", "qwen3-embedding-0.6b"]
    assert planned("gpt-oss-20b", "--name=qwen36") == planned("qwen3.6-35b-a3b-nvfp4") == ["qwen36"]
    assert inventory.read_bytes() == before


def test_a_failed_up_leaves_the_project_as_it_was(sparkedge, inventory, web):
    before = {path: path.read_bytes() for path in inventory.parent.rglob("*.*")}
    for model in ("gpt-oss-20b", f"{web}/serve.sh"):
        said = sparkedge("up", model, fails=True)
        assert said.count("UNREACHABLE") == 1 and "Check that the host is on" in said and "is as it was" in said, said
    assert "404" in sparkedge("up", f"{web}/absent.sh", fails=True)
    assert {path: path.read_bytes() for path in inventory.parent.rglob("*.*")} == before


def test_a_mistake_reaches_a_script_and_a_first_up_then_leaves_no_project(sparkedge, tmp_path):
    outcome = sparkedge("up", "qwen3.6", "--json", fails=True)
    (error,) = outcome["errors"]
    assert not outcome["ok"] and "qwen3.6-27b-fp8, " in error and "qwen3.6-35b-a3b-nvfp4-mtp" in error
    assert list(tmp_path.iterdir()) == []


def test_a_key_that_no_edge_has_got_is_not_listed_and_a_revocation_is_kept(sparkedge, inventory):
    sparkedge("key", "add", "bob", fails=True)
    assert "bob" not in inventory.read_text()
    inventory.write_text(inventory.read_text() + "    edge_nginx_clients: [{name: default}, {name: bob}]\n")
    assert "may still work" in sparkedge("key", "revoke", "bob", fails=True)
    assert "bob" not in inventory.read_text()


def test_options_after_two_dashes_go_to_ansible(sparkedge, inventory):
    assert "PLAY RECAP" in sparkedge("plan", "--memory=121", "-v")
    assert "Check the Sparks" in sparkedge("up", "gpt-oss-20b", "--", "--list-tasks")
    assert "gpt-oss" not in inventory.read_text()


def test_a_script_cannot_stop_everything_by_a_slip(sparkedge, inventory):
    assert "--yes" in sparkedge("down", fails=True)


def test_top_says_that_the_spark_is_off(sparkedge, inventory):
    (spark,) = sparkedge("top", "--json")["sparks"]
    assert (spark["host"], spark["state"], spark["models"]) == ("127.0.0.1", "no_ssh", [])


def test_the_catalogue_has_every_profile_with_the_fastest_first(sparkedge):
    rows = sparkedge("models", "--json")["profiles"]
    assert len(rows) == len(list(CHECKOUT.glob("roles/spark_vllm/profiles/*.yml")))
    assert rows[0]["tokens_per_second"] == max(row["tokens_per_second"] or 0 for row in rows)
    assert all(row["name"] in said for said in [sparkedge("models")] for row in rows)


@pytest.mark.skipif(os.getuid(), reason="only root can give a file away")
def test_a_stranger_s_project_is_not_picked_up_from_nearby(sparkedge, inventory):
    os.chown(inventory.with_name("ansible.cfg"), 12345, -1)
    assert "There is no project" in sparkedge("status", fails=True)
