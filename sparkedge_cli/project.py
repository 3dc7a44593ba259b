"""A project: a folder whose ansible.cfg names the collection. `ansible-playbook site.yml` works in it too."""

from __future__ import annotations

import configparser
import os
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from .collection import DEFAULT_PROFILE, SparkedgeError, is_address

FOLDER = "sparkedge"
CONFIG = """\
[defaults]
inventory = inventory.yml
stdout_callback = sparkedge.inference.brief
callback_result_format = yaml
interpreter_python = auto_silent

[connection]
pipelining = true
"""
SITE = """\
---
- name: Deploy the endpoint
  ansible.builtin.import_playbook: sparkedge.inference.site
"""
INVENTORY = """\
---
# What your hosts are to serve. After an edit, run `sparkedge up` or `ansible-playbook site.yml`.
spark:
  hosts:
{sparks}
  vars:
    spark_vllm_models:
      - name: qwen36  # what clients send as "model"
        profile: {profile}

edge:
  hosts:
{edges}
  vars:
{settings}
"""
PRIVATE_ENDINGS = (".local", ".lan", ".internal", ".home.arpa", ".ts.net")


@dataclass(frozen=True)
class Project:
    folder: Path

    @property
    def config(self) -> Path:
        return self.folder / "ansible.cfg"

    def paths(self, setting: str, separator: str) -> list[Path]:
        """A setting of its ansible.cfg, unless the environment overrides that."""
        parser = configparser.ConfigParser(inline_comment_prefixes=";", interpolation=None)
        try:
            parser.read(self.config, "utf-8")
        except (configparser.Error, ValueError) as error:
            raise SparkedgeError(f"Cannot read {self.config}: {error}") from error
        text = os.environ.get(f"ANSIBLE_{setting.upper()}") or parser.get("defaults", setting, fallback="")
        return [self.folder / Path(part.strip()).expanduser() for part in text.split(separator) if part.strip()]


def find() -> Project | None:
    for folder in (one for parent in (Path.cwd(), *Path.cwd().parents) for one in (parent, parent / FOLDER)):
        config = Project(folder).config
        if not (os.access(config, os.R_OK) and b"sparkedge.inference" in config.read_bytes()):
            continue
        # A project runs code with sudo, and anybody can leave one in /tmp.
        if folder == Path.cwd() or str(config.stat().st_uid) in ("0", str(os.getuid()), os.environ.get("SUDO_UID")):
            return Project(folder)
    return None


def create(sparks: Sequence[str] = (), edges: Sequence[str] = (), domain: str = "", email: str = "") -> Project:
    """With no Spark it is this machine, and with no edge the first Spark is that too."""
    project = find() or Project(Path.cwd() / FOLDER)
    if project.folder.exists() and any(project.folder.iterdir()):
        raise SparkedgeError(f"{project.folder} exists already. Edit its inventory, or run this in another folder.")
    spark_hosts = dict(map(_host, sparks or ["localhost"]))
    edge_hosts = dict(map(_host, edges)) or dict.fromkeys(list(spark_hosts)[:1])
    is_public = "." in domain and not is_address(domain) and not domain.lower().endswith(PRIVATE_ENDINGS)
    tls = {"edge_nginx_acme_email": email} if is_public else {"edge_nginx_tls": "local"}
    settings = {name: plain(value) for name, value in {"edge_nginx_domain": domain, **tls}.items() if value}
    inventory = INVENTORY.format(
        sparks=_indented(spark_hosts),
        edges=_indented(edge_hosts),
        settings=_indented(settings),
        profile=DEFAULT_PROFILE,
    )
    project.folder.mkdir(exist_ok=True)
    for name, text in {"inventory.yml": inventory, "site.yml": SITE, "ansible.cfg": CONFIG}.items():
        (project.folder / name).write_text(text, "utf-8")
    return project


def plain(text: str) -> str:
    """For text that goes into an inventory."""
    if re.search(r"\{[{%#]", text):
        raise SparkedgeError(f"Ansible would read '{text}' as a template. Leave the braces out, or edit the inventory.")
    return text


def _host(typed: str) -> tuple[str, dict[str, object] | None]:
    found = re.fullmatch(r"(?:(?P<user>\w[\w.-]*)@)?(?P<host>\w[\w.-]*)(?::(?P<port>\d+))?", typed.strip(), re.ASCII)
    if not found:
        raise SparkedgeError(f"A host is its name or address, as in spark-1a2b.local or me@10.0.0.5:22, not '{typed}'.")
    name, port = found["host"], found["port"] and int(found["port"])
    own: dict[str, object] = {"ansible_user": found["user"], "ansible_port": port}
    if typed == "localhost":
        # The command's own Python may be gone by the time a unit needs one.
        name, own = (
            socket.gethostname(),
            {"ansible_connection": "local", "ansible_python_interpreter": "/usr/bin/python3"},
        )
    if name in ("spark", "edge", "all"):  # the names of groups
        name, own = f"my-{name}", {"ansible_host": name, **own}
    return name, {key: value for key, value in own.items() if value} or None


def _indented(mapping: object) -> str:
    return "\n".join(
        f"    {line}".removesuffix(" null") for line in yaml.safe_dump(mapping, sort_keys=False).splitlines()
    )
