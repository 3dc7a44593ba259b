"""inventory/one-spark.yml as it is shipped: Ansible runs on the Spark itself, and sudo asks for a password."""

import json
import re
import secrets
import subprocess

import pytest
import yaml

from lab import commands, downloads, hosts
from lab.system import CHECKOUT
from lab.topology import HOSTS, REGISTRY
from tools.environments import environment
from tools.shipping import copy_project

SPARK, PROFILE = HOSTS["gb10c"], "qwen3.6-35b-a3b-nvfp4"


def send(folder, target):
    packed = subprocess.run(["tar", "-cC", folder, "."], capture_output=True, check=True).stdout
    subprocess.run(
        commands.on_host(SPARK, ["sh", "-c", f"mkdir -p {target} && tar -xC {target}"]), input=packed, check=True
    )


@pytest.fixture
def run_there(tmp_path):
    """Only the profile's image and weights are the lab's."""
    hosts.remove([SPARK])
    hosts.up([SPARK])
    ansible = environment("core-for-hosts", ["ansible-core"], (downloads.HOST_PYTHON,))
    send(next(ansible.glob("lib/*/site-packages")), "/opt/ansible")
    project, password = copy_project(tmp_path), secrets.token_hex()
    profile = yaml.safe_load((CHECKOUT / f"roles/spark_vllm/profiles/{PROFILE}.yml").read_text())
    profile = {key: value for key, value in profile.items() if key not in ("repo", "revision")}
    profile |= {"image": f"{REGISTRY}/standin:ngc", "path": f"/srv/models/{PROFILE}"}
    (project / f"roles/spark_vllm/profiles/{PROFILE}.yml").write_text(json.dumps(profile, default=str))
    (project / "password").write_text(password)
    send(project, "/home/admin/project")
    ask = f"echo admin:{password} | chpasswd && echo 'admin ALL=(ALL) PASSWD: ALL' > /etc/sudoers.d/admin"
    hosts.execute(SPARK, "sh", "-c", f"chown -R admin /home/admin/project && {ask}")

    def run(playbook):
        command = f"python3 -m ansible playbook -i inventory/one-spark.yml {playbook} --become-password-file password"
        script = f"cd project && LC_ALL=C.UTF-8 PYTHONPATH=/opt/ansible {command} </dev/null 2>&1 | cat"
        output = hosts.execute(SPARK, "su", "--login", "admin", "--command", script)
        assert re.search(r"my-spark +: .* unreachable=0 +failed=0", output), output[-6000:]
        return output

    yield run
    hosts.remove([SPARK])


def test_one_run_gives_an_endpoint_that_answers_as_printed(run_there):
    line = re.search(r"(?m)^Try it: (.*)", run_there("site.yml"))[1]
    said = hosts.execute(SPARK, "sh", "-c", f"OPENAI_API_KEY=$(cat /var/lib/sparkedge-edge/api-key); {line} --silent")
    assert json.loads(said)["model"] == "qwen36"
    assert "changed=0" in run_there("site.yml")
    assert "Every host serves" in run_there("playbooks/status.yml")
