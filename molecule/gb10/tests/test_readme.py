"""The README's commands, typed at a terminal on the Spark. SCREENSHOTS names a folder for the README's pictures."""

import json
import os
import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from lab import agents, downloads, ssh
from lab.browser import open_browser
from lab.system import free_port, run, wait_for
from lab.terminal import Terminal, draw
from tools import manual
from tools.shipping import TOOLS, commit

FIRST_RUN = manual.examples("sh")[[one.page.name for one in manual.examples("sh")].index("README.md")]
URL = "git+https://YOUR-GIT-HOST/sparkedge-inference.git"
PICTURES = os.environ.get("SCREENSHOTS")


@pytest.fixture(scope="module")
def sources(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    commit(clone)
    run("git", "clone", "--bare", clone, folder / "sparkedge.git")
    run(TOOLS / "uv", "build", "--wheel", "--out-dir", folder, clone)
    return folder


@pytest.fixture(scope="module")
def first_run(fresh_spark, sources):
    """Gives the shell that has run them, and what each printed."""
    shells, latest = [], {}

    def of(kind):
        if kind not in latest:
            latest.clear()
            spark = fresh_spark()
            spark.as_root("apt-get update -qq && apt-get install -qqy --no-install-recommends git pipx")
            spark.send(sources, "/srv/sources")
            spark.send(TOOLS, "/opt/bin", "uv")
            spark.send((claude := (downloads.coding_agents() / "bin/claude").resolve()).parent, "/opt/bin", claude.name)
            shells.append(shell := Terminal(spark.host, spark.password))
            shell.run(f"export PATH=~/.local/bin:/opt/bin:$PATH {' '.join(agents.NO_TELEMETRY_OR_UPDATES)}")
            source = "git+file://localhost/srv/sources/sparkedge.git" if kind == "git" else "/srv/sources/*.whl"
            lines = [line.partition("  #")[0].strip() for line in FIRST_RUN.text.splitlines()]
            latest[kind] = shell, {line: shell.run(line.replace(URL, source)) for line in lines}
        return latest[kind]

    yield of
    for shell in shells:
        shell.close()


@pytest.fixture
def shell(first_run):
    return first_run("wheel")[0]


@contextmanager
def page_of(shell, name):
    key = re.search(r"Key: +(\S+)", shell.run(f"cat ~/sparkedge/sparkedge-private/*-{name}.txt"))[1]
    port = free_port()
    tunnel = [
        "ssh",
        "-F",
        ssh.SSH_CONFIG,
        "-S",
        "none",
        "-L",
        f"127.0.0.1:{port}:127.0.0.1:443",
        shell.host.name,
        "cat",
    ]
    with subprocess.Popen(tunnel, stdin=subprocess.PIPE), open_browser() as browser:
        wait_for(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        page = browser.new_page(ignore_https_errors=True, viewport={"width": 960, "height": 985})
        page.goto(f"https://127.0.0.1:{port}/")
        page.get_by_label("Your key").fill(key)
        page.get_by_role("button", name="Open").click()
        yield page


@pytest.mark.parametrize("source", ["git", "wheel"])
def test_an_agent_answers_and_a_colleague_s_key_works_in_the_page(first_run, source):
    shell, printed = first_run(source)
    assert "Paris" in next(said for line, said in printed.items() if line.startswith("claude"))
    assert "sk-" not in "".join(printed.values()) + shell.run("sparkedge env")
    with page_of(shell, "bob") as page:
        expect(page.get_by_role("heading", name="Models for bob")).to_be_visible()
        page.get_by_label("Prompt").fill("What is the largest planet?")
        page.get_by_role("button", name="Send").click()
        expect(page.locator("#answer")).to_contain_text("Jupiter")
        expect(page.locator("#speed")).to_contain_text("First token after")
        if PICTURES:
            page.get_by_label("Client").select_option("Claude Code")
            page.screenshot(path=f"{PICTURES}/page.png")


def test_an_unchanged_run_is_short_and_none_begins_in_the_wrong_folder(first_run):
    shell, printed = first_run("wheel")
    unchanged = shell.run("sparkedge up")
    assert "Nothing changed" in unchanged and len(unchanged.splitlines()) <= 10, unchanged
    assert "Go to its project" in shell.run("(cd $(mktemp -d) && sparkedge up)", fails=True)
    if PICTURES:
        shown = [(line, printed[line]) for line in printed if re.match("sparkedge (up|key)", line)]
        Path(PICTURES, "terminal.svg").write_text(draw([shown[0], ("sparkedge up", unchanged), shown[1]]))


def test_status_top_and_logs_show_what_goes_on(shell):
    status = shell.run("sparkedge status")
    assert "qwen36 has 0 running and 0 waiting" in status and re.search(r"last start: \d+ s \(.*, gate \d+ s\)", status)
    ask = """curl -sN $OPENAI_BASE_URL/completions -H "Authorization: Bearer $OPENAI_API_KEY" --json"""
    shell.run("curl -sX PUT -d slow_tokens=0.1 127.0.0.1:8000/standin/fault")
    shell.run(f"""({ask} '{{"prompt": "Hi", "max_tokens": 300, "ignore_eos": true, "stream": true}}' >/dev/null &)""")
    shell.interrupt("sparkedge top", r"GiB │(?s:.*)qwen36 +serving +1 +0 +[1-9]")
    shell.run("curl -sX PUT -d '' 127.0.0.1:8000/standin/fault")
    log = shell.run("sparkedge logs qwen36")
    assert "POST /v1/messages" in log and "GET /metrics" not in log
    shell.run(f"""( (sleep 15; {ask} '{{"prompt": "Hi"}}') >/dev/null &)""")
    followed = shell.interrupt("sparkedge logs -f -n 1", r"qwen36 \| .*POST /v1/completions")
    assert "GET /metrics" not in followed
    assert "The names are: qwen36" in shell.run("sparkedge logs qwen37", fails=True)


def test_a_model_that_fails_leaves_the_inventory_and_its_log(shell):
    before = shell.run("cat sparkedge/inventory.yml")
    said = shell.run("sparkedge up qwen3.6-35b-a3b-nvfp4 --set env.STANDIN_FAULT=exit=6", fails=True)
    assert said.count("The engine died") == 1 and "is as it was" in said, said
    assert "The last start took" in shell.transcript
    assert shell.run("cat sparkedge/inventory.yml") == before
    assert "qwen36 failed at" in shell.run("sparkedge logs --failed")


def test_ctrl_c_says_what_is_left_and_a_change_can_be_made_and_undone(shell):
    change = "sparkedge up qwen3.6-35b-a3b-nvfp4 --set concurrency=4 --set env.STANDIN_FAULT=slow_start=12"
    said = shell.interrupt(change, "qwen36: (measuring memory|allocating the KV cache)")  # where the 12 s pass
    assert "finishes by itself" in said and "is as it was" in said, said
    shell.run(change)
    assert "concurrency: 4" in shell.run("cat sparkedge/inventory.yml")
    assert "qwen36 returned to" in shell.run("sparkedge rollback qwen36")


def test_the_team_s_commands(shell):
    shell.run("sparkedge key add bob --tokens-per-day 2M")
    assert re.search(r"bob +qwen36 +2,000,000 tokens a day", shell.run("sparkedge key list"))
    assert "# base_url = " in shell.run("sparkedge env codex --key bob")
    shell.run("sparkedge usage --json > usage.json")
    assert {row["client"] for row in json.loads(shell.run("cat usage.json"))["stats"]["sparkedge_usage"]} <= {
        "bob",
        "default",
    }
    shell.run("sparkedge backup saved.json")
    assert "Revoked: bob" in shell.run("sparkedge key revoke bob")
    shell.run("sparkedge restore saved.json")
    assert "bob" not in shell.run("sparkedge key list")
    with page_of(shell, "bob") as page:
        expect(page.get_by_role("alert")).to_contain_text("does not know that key")


def test_a_pause_s_message_stays_text(shell):
    ask = (
        """curl -s $OPENAI_BASE_URL/completions -H "Authorization: Bearer $OPENAI_API_KEY" --json '{"prompt": "Hi"}'"""
    )
    shell.run("sparkedge pause --message 'Back {{ soon }}'")
    assert "Back {{ soon }}" in shell.run(ask)
    shell.run("sparkedge resume")
    assert "choices" in shell.run(ask)


def test_through_uvx_up_alone_does_it_and_a_new_project_revokes_no_key(shell):
    shell.run("sparkedge key add eve && sparkedge down --yes")
    shell.run("curl -s $OPENAI_BASE_URL/models", fails=True)
    uvx = "uv tool run -q --no-index --find-links=http://mirror.lab.internal/wheels/ --from /srv/sources/*.whl"
    said = shell.run(f"cd $(mktemp -d) && {uvx} sparkedge up")
    assert "There was no project" in said and "URL:" in said, said
    assert "eve" in shell.run("sparkedge key list")
    assert "would revoke" in shell.run("sparkedge key add ann", fails=True)
