"""A task as Ansible would hand it to a step."""

from ansible_collections.sparkedge.inference.plugins.plugin_utils._run import SURVEY
from ansible_collections.sparkedge.inference.plugins.plugin_utils._task import Task

CHAT = {"name": "chat", "served_names": ["chat"], "task": "generate", "rank": 0, "ports": [8000], "port": 8000}
CHAT |= {"enabled": True, "adapters": [], "release": "chat-1"}


def task_on(host, hosts, call=None, **shared):
    """`hosts` has each host's own variables."""
    play = {"ansible_play_hosts": list(hosts), "ansible_play_hosts_all": list(hosts), "groups": {"all": list(hosts)}}
    shared = {**play, "ansible_run_tags": ["all"], "ansible_skip_tags": [], "inventory_hostname": host, **shared}

    def of(host, name):
        return {**shared, **hosts.get(host, {})}.get(name)

    return Task(lambda name: of(host, name), of, call)


def surveyed(**reports):
    results = [{"item": host, **report} for host, report in reports.items()]
    return {SURVEY: {"results": results}, "spark_vllm_hosts": list(reports)}
