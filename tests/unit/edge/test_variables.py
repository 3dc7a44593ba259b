import datetime
import json
from pathlib import Path

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.variables import SETTINGS, parse
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError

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
        ({"domain": "192.0.2.1"}, "edge_nginx_tls: local"),
        ({"domain": "bücher.example"}, "xn--"),
        ({"acme_email": "ops"}, "e-mail address"),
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
        ({"tls": "tunnel"}, "acme, local or proxy"),
        ({"tls": "proxy", "listen_addresses": "0.0.0.0"}, "must be loopback"),
        ({"tls": "local", "certificate": "/a", "certificate_key": "/b"}, "not both"),
        ({"trusted_proxies": "cloudflare"}, "addresses and networks"),
        ({"metrics_dir": "metrics"}, "absolute path"),
        ({"clients": [{**ALICE, "priority": SECRET}]}, "high, normal or low"),
        ({"clients": [{**ALICE, "tokens_per_day": 5}], "usage": False}, "needs edge_nginx_usage"),
        *(
            ({"clients": [{**ALICE, "expires": day}]}, "like 2027")
            for day in (SECRET, "01/02/2027", "2027-02-30", 2027)
        ),
        ({"clients": [{"name": "alice", "key": None}]}, "is empty"),
        ({"clients": [SECRET]}, "must be a mapping"),
        ({"clients": [{"name": "alice", "key": " "}]}, "is empty"),
        ({"clients": [{"name": "alice", "key": 123}]}, "in quotes"),
        ({"clients": [{"name": "alice", "token": SECRET}]}, "unknown field in entry 1"),
        ({"clients": [ALICE, ALICE]}, "Entries 1 and 2 of edge_nginx_clients have the same name"),
        ({"clients": [ALICE, {**ALICE, "name": "bob"}]}, "1 and 2 of edge_nginx_clients have the same key"),
        ({"clients": [{**ALICE, "name": "$host"}]}, "The name in entry 1"),
        ({"clients": [{**ALICE, "max_streams": 0}]}, "from 1 to 65535"),
        ({"clients": [{**ALICE, "models": []}]}, "empty list of models"),
        ({"clients": [{**ALICE, "models": ["chta"]}]}, "Did you mean 'chat'"),
    ],
)
def test_a_wrong_setting_is_explained_without_its_secret(values, message):
    with pytest.raises(SparkedgeError) as caught:
        parse({**LEAST, **values})
    assert message in str(caught.value)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "typed",
    [
        "[{name: alice, key:KEY}]",
        "[{name: alice key=KEY}]",
        "[{name: alice key KEY}]",
        "[{name: KEY}]",
        "[{name: [alice, KEY], key: abc}]",
        "[{name: {alice: KEY}}]",
        "[{name: KEY, key: abc}, {name: KEY, key: def}]",
        "[{name: alice, key: abc, models: KEY}]",
        "[{name: alice, key: abc, models: [{key: KEY}]}]",
        "[{name: alice, key: abc, max_streams: KEY}]",
        "[{name: alice, key: abc, requests_per_minute: [KEY]}]",
        "[{KEY: alice}]",
        "[[alice, KEY]]",
        "{alice: KEY}",
        "alice=KEY",
    ],
)
def test_a_mistyped_client_is_known_by_its_number_alone(typed):
    with pytest.raises(SparkedgeError, match=r"(?i)entr(y|ies) 1 (and 2 )?of edge_nginx_clients") as caught:
        parse({**LEAST, "clients": yaml.safe_load(typed.replace("KEY", SECRET))})
    assert "canary" not in str(caught.value)
    assert "alice" not in str(caught.value)


@pytest.mark.parametrize("name", ["engine_key", "dns_credentials", "certbot_config", "certificate_key"])
def test_a_secret_that_yaml_took_for_a_mapping_is_not_shown(name):
    with pytest.raises(SparkedgeError, match=f"edge_nginx_{name} must be text") as caught:
        parse({**LEAST, name: {"token": SECRET}})
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "values",
    [
        *({name: 3.10} for name in ("domain", "extra_domains", "extra_routes", "dns_plugin", "dns_credentials")),
        {"listen_addresses": [10.10]},
        {"backends": [{**CHAT, "name": 3.10}]},
        {"backends": [{**CHAT, "served_names": [3.10]}]},
        {"clients": [{**ALICE, "name": 3.10}]},
        {"clients": [{**ALICE, "models": [3.10]}]},
    ],
)
def test_a_decimal_number_in_place_of_text_has_to_be_quoted(values):
    with pytest.raises(SparkedgeError, match="in quotes"):
        parse({**LEAST, **values})


def test_a_date_or_a_whole_number_is_a_name_as_typed():
    day = datetime.date(2027, 1, 31)
    clients = [{**ALICE, "name": day, "models": [day]}, {"name": 4711, "key": "other"}]
    settings = parse({**LEAST, "backends": [{**CHAT, "name": day}], "clients": clients})
    assert [(each.name, each.models) for each in settings.clients] == [("2027-01-31", ("2027-01-31",)), ("4711", ())]


def test_the_known_settings_are_the_roles_variables():
    defaults = yaml.safe_load((Path(__file__).parents[3] / "roles/edge_nginx/defaults/main.yml").read_text())
    variables = {name.removeprefix("edge_nginx_") for name in defaults}
    others = {"remove_certificates", "hosts", "handover", "handover_dir", "usage_from", "usage_to", "usage_file"}
    assert {*SETTINGS, *others, "remove_keys", "backup_file"} == variables


@pytest.mark.parametrize(
    "typed",
    [
        datetime.date(2027, 1, 31),
        " 2027-01-31 ",
        "2027-01-31 00:00",
        "2027-01-31t00:00:00z",
        "2027-01-31 00:00 UTC",
        "2027-01-31T01:00:00+01:00",
    ],
)
def test_an_expiry_as_people_type_it(typed):
    assert parse({**LEAST, "clients": [{**ALICE, "expires": typed}]}).named_clients[0].expires == 1801353600


def test_an_unquoted_expiry_as_ansible_before_2_19_passes_it():
    typed = repr([{**ALICE, "expires": datetime.date(2027, 1, 31)}])
    assert parse({**LEAST, "clients": typed}).named_clients[0].expires == 1801353600
    with pytest.raises(SparkedgeError, match="in quotes"):
        parse({**LEAST, "clients": repr([{**ALICE, "expires": datetime.datetime(2027, 1, 31, 18)}])})


def test_a_short_key_is_not_masked_in_every_message():
    assert parse({**LEAST, "engine_key": "a", "clients": [ALICE, {"name": "b", "key": "b"}]}).keys_to_mask == [SECRET]
