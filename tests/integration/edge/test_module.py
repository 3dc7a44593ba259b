"""edge_site through real Ansible, with settings that it refuses before it looks at this machine."""

import json

SECRET = "sk-canary-0123456789"


def test_unknown_keys_are_named_but_nothing_from_a_secret(run_module):
    settings = {"domain": "api.edge.test", "listen_adresses": ["127.0.0.1"]}
    secrets = {"clients": [{"name": "alice", f"key:{SECRET}": None}], "enginekey": SECRET, f"engine_key:{SECRET}": None}
    result = run_module("edge_site", {"settings": settings, "secrets": secrets}, True, {"ANSIBLE_VERBOSITY": "3"})
    said = " ".join(result["output"].split())
    assert "There is an unknown field in entry 1 of edge_nginx_clients" in result["msg"]
    assert "unknown key 'listen_adresses', which is ignored. Did you mean 'listen_addresses'?" in said
    assert "unknown key 'enginekey', which is ignored. Did you mean 'engine_key'?" in said
    assert "secrets has an unknown key (number 3)" in said
    assert "canary" not in json.dumps(result)
