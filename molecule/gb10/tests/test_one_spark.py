"""inventory/one-spark.yml as it is shipped: Ansible runs on the Spark itself, and sudo asks for a password."""

import json
import re

from lab import downloads, hosts
from tools.environments import environment


def test_one_run_gives_an_endpoint_that_answers_as_printed(fresh_spark, clone):
    spark = fresh_spark()
    ansible = environment("core-for-hosts", ["ansible-core"], (downloads.HOST_PYTHON,))
    spark.send(next(ansible.glob("lib/*/site-packages")), "/opt/ansible")
    spark.send(clone, "/home/admin/project")
    spark.as_root(f"echo {spark.password} > /home/admin/password")

    def run(playbook):
        command = f"python3 -m ansible playbook -i inventory/one-spark.yml {playbook} --become-password-file ~/password"
        script = f"cd project && LC_ALL=C.UTF-8 PYTHONPATH=/opt/ansible {command} </dev/null 2>&1 | cat"
        output = hosts.execute(spark.host, "su", "--login", "admin", "--command", script)
        assert output.splitlines()[-1].startswith("Done in"), output[-6000:]
        return output

    line = re.search(r"(?m)^Try it: (.*)", run("site.yml"))[1]
    said = spark.as_root(f"OPENAI_API_KEY=$(cat /var/lib/sparkedge-edge/api-key); {line} --silent")
    assert json.loads(said)["model"] == "qwen36"
    unchanged = run("site.yml")
    assert "Nothing changed" in unchanged and len(unchanged.splitlines()) <= 10, unchanged
    assert "Every host serves" in run("playbooks/status.yml")
