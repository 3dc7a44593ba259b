"""Edits of inventories as people write them."""

import codecs
import re

import pytest
import yaml

from sparkedge_cli import inventory
from sparkedge_cli.collection import SparkedgeError

TEXT = """\
---
# Ours.
edge:
  hosts:
    one:  # in the cupboard
  vars:
    edge_nginx_clients:  # the team
      # She came first.
      - name: alice  # lead
        key: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          3031

      # He is new.
      - {name: 'bob', models: [a, b]}
      - name: carol
        priority: low  # for now

    # Who may reach it.
    edge_nginx_tls: local
    edge_nginx_usage: yes
"""
EVE = "      - name: eve\n"


def wider(text):
    """Four spaces a level."""
    return re.sub(r"(?m)^ +", lambda indent: " " * {2: 4, 4: 8, 6: 12, 8: 14, 10: 18}[len(indent[0])], text)


FORMS = {
    "plain": str.encode,
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "four spaces": lambda text: wider(text).encode(),
    "dashes under their key": lambda text: text.replace("\n      ", "\n    ").encode(),
    "no ---": lambda text: text.removeprefix("---\n").replace("Ours", "Für uns").encode(),
}


@pytest.fixture
def listing(tmp_path):
    def of(content, **options):
        (tmp_path / "hosts.yml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return inventory.find([tmp_path / "hosts.yml"], "edge_nginx_clients", **options)

    return of


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_an_entry_is_added_and_no_other_byte_changes(listing, form):
    clients = listing(form(TEXT))
    clients.append({"name": "eve"})
    assert clients.edited() == form(TEXT.replace("# for now\n", f"# for now\n{EVE}"))


@pytest.mark.parametrize("index", range(3))
def test_a_removal_keeps_every_comment_on_a_line_of_its_own(listing, index):
    clients = listing(TEXT)
    clients.remove(index)
    text = clients.edited().decode()
    assert [name for name in ("alice", "bob", "carol") if name not in text] == [("alice", "bob", "carol")[index]]
    own_lines = [line for line in TEXT.splitlines() if line.lstrip().startswith("#")]
    assert [line for line in text.splitlines() if line.lstrip().startswith("#")] == own_lines


def test_an_update_keeps_the_rest_of_its_entry(listing):
    clients = listing(TEXT)
    clients.update(2, {"name": "carol", "max_streams": 2})
    assert clients.edited().decode() == TEXT.replace("# for now\n", "# for now\n        max_streams: 2\n")


@pytest.mark.parametrize("name", ["no", "on", "007", "1:30", "3.10", "null", "a: b", "#x", "2027-01-31"])
def test_text_stays_text_to_ansible(listing, name):
    clients = listing("edge_nginx_clients: []\nother: 1\n")
    clients.append({"name": name, "models": [name]})
    assert yaml.safe_load(clients.edited()) == {"edge_nginx_clients": [{"name": name, "models": [name]}], "other": 1}


@pytest.mark.parametrize(
    "text",
    [
        "edge:\n  hosts:\n    one:\n",
        "edge:\n  hosts:\n    one:\n  vars:\n    edge_nginx_tls: local\n\n# The rest.\nspark: {}\n",
        "edge:\n  hosts:\n    one:\n  vars:\n    edge_nginx_clients:\n",
        "edge:\n  hosts:\n    one:\n  vars:\n",
        "all: {children: {edge: {hosts: {one: }}}}\n",
    ],
)
def test_a_missing_list_is_made_in_its_group(listing, text):
    clients = listing(text, group="edge")
    clients.append({"name": "eve"})
    document = yaml.safe_load(clients.edited())
    groups = document["all"]["children"] if "all" in document else document
    assert clients.is_new and groups["edge"]["vars"]["edge_nginx_clients"] == [{"name": "eve"}]
    assert clients.edited().count(b"#") == text.count("#")


def test_the_list_is_found_in_group_vars(listing, tmp_path):
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/edge.yml").write_text("edge_nginx_clients: [{name: alice}]\n")
    (tmp_path / "group_vars/all.yml").write_text("# edge_nginx_clients is in edge.yml\n")
    assert listing("edge: {hosts: {one: }}").file.name == "edge.yml"
    with pytest.raises(SparkedgeError, match="set more than once"):
        listing(TEXT)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('edge_nginx_clients: "{{ team }}"', "not a plain list"),
        ("edge_nginx_clients:\n\t- key: sk-secret", "not YAML in UTF-8 at line 2"),
        ("edge_nginx_clients: []\nedge_nginx_clients: [{key: sk-secret}]", "not YAML"),
        ("edge_nginx_clients: [] # für".encode("latin-1"), "not YAML in UTF-8"),
        ("[edge]\none\n", "No plain YAML file"),
    ],
)
def test_what_cannot_be_edited_is_named(listing, text, cause):
    with pytest.raises(SparkedgeError, match=cause) as error:
        listing(text)
    assert "sk-secret" not in str(error.value)


def test_a_trial_that_fails_is_undone_unless_the_owner_has_edited_the_file(listing):
    clients = listing(TEXT)
    clients.file.chmod(0o600)
    clients.append({"name": "eve"})
    for meanwhile in ("", "# mine\n"):
        with pytest.raises(KeyboardInterrupt), clients.on_trial():
            with clients.file.open("a") as file:
                file.write(meanwhile)
            raise KeyboardInterrupt
        assert clients.file.read_bytes() == (clients.edited() + meanwhile.encode() if meanwhile else TEXT.encode())
        assert clients.file.stat().st_mode & 0o777 == 0o600
