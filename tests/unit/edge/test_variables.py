import json

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.variables import parse
from ansible_collections.sparkedge.inference.plugins.module_utils._errors import SparkedgeError

CHAT = {"name": "chat", "served_names": ["org/Chat"], "servers": ["10.0.0.5:8000"]}
LEAST = {"domain": "api.example.com", "acme_email": "ops@example.com", "backends": [CHAT]}
SECRET = "sk-canary-0123456789"
ALICE = {"name": "alice", "key": SECRET}


@pytest.mark.parametrize(
    "typed", ["API.Example.com", " https://api.example.com/ ", "http://api.example.com:443/v1", "api.example.com."]
)
def test_a_domain_as_people_type_it(typed):
    assert parse({**LEAST, "domain": typed, "extra_domains": "api.example.com"}).names == ("api.example.com",)


def test_clients_as_the_json_text_of_a_credential():
    text = json.dumps([{**ALICE, "key": SECRET + "\n", "max_streams": "2", "models": "org/Chat"}])
    settings = parse({**LEAST, "clients": text})
    assert [(each.key, each.max_streams, each.models) for each in settings.clients] == [(SECRET, 2, ("chat",))]
    assert SECRET not in repr(settings)


def test_njs_is_needed_only_for_several_models_or_a_limited_key():
    assert not parse({**LEAST, "clients": [{**ALICE, "max_streams": 1}]}).routed
    assert parse({**LEAST, "clients": [{**ALICE, "models": ["chat"]}]}).routed
    assert parse({**LEAST, "backends": [CHAT, {**CHAT, "name": "other", "served_names": []}]}).routed


@pytest.mark.parametrize("typed", ["cloudflare", "dns-cloudflare", "python3-certbot-dns-Cloudflare"])
def test_a_dns_plugin_by_any_of_its_names(typed):
    assert parse({**LEAST, "dns_plugin": typed}).tls.dns_plugin == "cloudflare"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"domain": ""}, "Set edge_nginx_domain"),
        ({"domain": "a.example.com b.example.com"}, "one host name"),
        ({"domain": "example.com; return 200"}, "one host name"),
        ({"domain": "*.example.com"}, "one host name"),
        ({"domain": "192.0.2.1"}, "one host name"),
        ({"domain": "bücher.example"}, "xn--"),
        ({"acme_email": ""}, "e-mail address"),
        ({"acme_directory": "prod"}, "production, staging or an https URL"),
        ({"http_port": 0}, "HTTP-01 needs"),
        ({"http_port": "443"}, "must differ"),
        ({"listen_addresses": "192.0.2.1:443"}, "no port"),
        ({"extra_routes": ["/"]}, "A route must"),
        ({"extra_routes": ["/v1/../metrics"]}, "A route must"),
        ({"cors_origins": ["app.example.com"]}, "CORS origin"),
        ({"certificate": "/etc/ssl/a.pem"}, "edge_nginx_certificate_key must"),
        ({"certificate": "/a", "certificate_key": SECRET}, "PEM text, or an absolute path"),
        ({"certificate": "/a", "certificate_key": "/b", "dns_plugin": "ovh"}, "not both"),
        ({"backends": [{**CHAT, "servers": ["spark"]}]}, "host:port"),
        ({"backends": [CHAT, {**CHAT, "name": "twin"}]}, "Two models are served as 'org/Chat'"),
        ({"engine_key": SECRET + "\nmore"}, "line break"),
        ({"engine_key": SECRET + "é"}, "ASCII"),
        ({"clients": [SECRET]}, "must be a mapping"),
        ({"clients": [{"name": "alice", "key": " "}]}, "has no key"),
        ({"clients": [{"name": "alice", "key": 123}]}, "in quotes"),
        ({"clients": [{"name": "alice", "token": SECRET}]}, "unknown key 'token'"),
        ({"clients": [ALICE, ALICE]}, "two clients named 'alice'"),
        ({"clients": [ALICE, {**ALICE, "name": "bob"}]}, "'alice' and 'bob' have the same key"),
        ({"clients": [{**ALICE, "name": "$host"}]}, "A client's name"),
        ({"clients": [{**ALICE, "max_streams": 0}]}, "at least 1"),
        ({"clients": [{**ALICE, "models": []}]}, "empty list of models"),
        ({"clients": [{**ALICE, "models": ["chta"]}]}, "Did you mean 'chat'"),
    ],
)
def test_a_wrong_setting_is_explained_without_its_secret(values, message):
    with pytest.raises(SparkedgeError) as caught:
        parse({**LEAST, **values})
    assert message in str(caught.value)
    assert SECRET not in str(caught.value)
