"""The manual's examples and links, against the code that they describe."""

import re
import subprocess
from itertools import takewhile

import pytest
import typer
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.sparkedge.inference.plugins.filter.resolve_models import FilterModule
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.variables import parse as parse_edge
from lab.system import CHECKOUT
from sparkedge_cli.main import app
from tests.unit.specs.examples import faults, mappings_in
from tools import specs
from tools.manual import PAGES, SHELLS, examples, title, tokens

VARIABLES = specs.variables()
TASKS = [specs.load_yaml(path.read_text()) for path in CHECKOUT.glob("roles/*/tasks/*.yml")]
FACTS = {name for task in mappings_in(TASKS) for name in task.get("ansible.builtin.set_fact", {})}
OUR_NAME = re.compile(rf"(?<![\w.-])(?:{'|'.join(specs.ROLES)})_[a-z_]*[a-z]\b(?!\*)")
resolve_models = FilterModule().filters()["resolve_models"]


def anchors(page):
    parsed = tokens(page)
    headings = (parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


each_page = pytest.mark.parametrize("page", PAGES, ids=title)


@each_page
def test_relative_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    links = [child.attrs.get("href") or child.attrs["src"] for child in inline if child.type in ("link_open", "image")]
    for link in (link for link in links if ":" not in link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page

        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_the_names_are_real(page):
    text = page.read_text()
    playbooks = {path.stem for path in CHECKOUT.glob("playbooks/*.yml")}
    plugins = {path.stem for kind in ("modules", "filter", "callback") for path in specs.plugins(kind)}
    targets = set(re.findall(r"^([a-z-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE))

    assert set(OUR_NAME.findall(text)) <= {*VARIABLES, *FACTS}
    assert set(re.findall(r"playbooks/(\w+)\.yml", text)) <= playbooks
    assert set(re.findall(r"sparkedge\.inference\.([a-z_]+)", text)) <= {*playbooks, *plugins, *specs.ROLES}
    assert set(re.findall(r"(?:`|^)make ([a-z-]+)(?=`|$|  | [A-Z]+=)", text, re.MULTILINE)) <= targets


def check_variables(given):
    ours = {name: value for name, value in given.items() if name in VARIABLES and not str(value).startswith("{{")}
    spec = {name: {"type": VARIABLES[name]["type"]} for name in ours}
    assert ArgumentSpecValidator(spec).validate(ours).error_messages == []
    # A profile from the user's own folder is not at hand.
    if "spark_vllm_models" in ours and "spark_vllm_profile_dirs" not in ours:
        assert resolve_models(ours["spark_vllm_models"])
    edge = {name.removeprefix("edge_nginx_"): value for name, value in ours.items() if name.startswith("edge_nginx_")}
    if edge:
        needed = {"domain": "example.com", "acme_email": "ops@example.com", "http_port": 80, "https_port": 443}
        parse_edge(needed | edge)


@pytest.mark.parametrize("example", examples("yaml"), ids=str)
def test_a_yaml_example_is_accepted(example):
    modules = {f"sparkedge.inference.{path.stem}": path for path in specs.plugins("modules")}
    for mapping in mappings_in(specs.load_yaml(example.text)):
        check_variables(mapping)
        for name in mapping.keys() & modules.keys():
            assert faults(specs.options(modules[name]), mapping[name] or {}) == []


@pytest.mark.parametrize("example", examples(*SHELLS), ids=str)
def test_a_shell_example_parses_and_names_real_files(example):
    subprocess.run(["bash", "-n"], input=example.script, text=True, check=True)
    for words in (words for words in example.commands if words[0].startswith(("ansible-playbook", "lab/", "bin/"))):
        for word in words:
            if re.fullmatch(r"site\.yml|(awx|bin|lab|playbooks)/[\w./-]+", word):
                assert (CHECKOUT / word).exists(), word
        check_variables(dict(word.split("=", 1) for word in words if re.match(r"\w+=", word)))


@pytest.mark.parametrize("example", examples(*SHELLS), ids=str)
def test_the_command_takes_a_shell_example(example):
    for words in (words[1:] for words in example.commands if words[0] == "sparkedge"):
        command, own = typer.main.get_command(app), list(takewhile("--".__ne__, words))
        while hasattr(command, "commands"):
            command = command.commands[own.pop(0)]
        assert command.make_context("sparkedge", own).args == []
        check_variables(dict(word.split("=", 1) for word in words if re.match(r"\w+=", word)))
