import json
import secrets
import subprocess

import pytest
import yaml

from lab import commands, hosts
from lab.topology import HOSTS, REGISTRY
from tools.shipping import copy_project

PROFILE = "qwen3.6-35b-a3b-nvfp4"


class OwnSpark:
    """A fresh Spark, at which its owner sits. sudo asks them for a password."""

    host = HOSTS["gb10c"]

    def __init__(self):
        self.password = secrets.token_hex()
        ask = f"echo admin:{self.password} | chpasswd && echo 'admin ALL=(ALL) PASSWD: ALL' > /etc/sudoers.d/admin"
        self.as_root(ask)

    def as_root(self, script):
        return hosts.execute(self.host, "sh", "-c", script)

    def send(self, folder, target, name="."):
        packed = subprocess.run(["tar", "-cC", folder, name], capture_output=True, check=True).stdout
        unpack = f"mkdir -p {target} && tar -xC {target} && chown -R admin {target}"
        subprocess.run(commands.on_host(self.host, ["sh", "-c", unpack]), input=packed, check=True)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Only the default profile's image and weights are the lab's."""
    project = copy_project(tmp_path_factory.mktemp("clone"))
    file = project / f"roles/spark_vllm/profiles/{PROFILE}.yml"
    profile = {key: value for key, value in yaml.safe_load(file.read_text()).items() if key not in ("repo", "revision")}
    profile |= {"image": f"{REGISTRY}/standin:ngc", "path": f"/srv/models/{PROFILE}"}
    file.write_text(json.dumps(profile, default=str))
    return project


@pytest.fixture(scope="module")
def fresh_spark():
    def make():
        hosts.remove([OwnSpark.host])
        hosts.up([OwnSpark.host])
        return OwnSpark()

    yield make
    hosts.remove([OwnSpark.host])
