import json

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.upstreams import check
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.unit.nginx.trees import CASES, upstream, write_tree


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_trees(tmp_path, case):
    result = check(write_tree(tmp_path, case["files"], case["links"]), {}, enforce=False)
    assert [duplicate["name"] for duplicate in result["duplicates"]] == case["duplicates"]
    assert bool(result["problems"]) == ("failed" in case["nginx_t"])
    if case["duplicates"]:
        second = result["duplicates"][0]["definitions"][1]
        assert f"{second['file']}:{second['line']}" == f"{tmp_path}/{case['nginx_t'].rpartition(' in ')[2]}"


def test_each_definition_names_the_link_that_enables_it(tmp_path):
    files = {
        "nginx.conf": "http { include enabled/*/*.conf; include plain; }",
        "apps/shop/site.conf": "\n" + upstream(),
        "available/blog": "include snippet;",
        "snippet": upstream(),
    }
    links = {"enabled/shop": "../apps/shop", "enabled/own/blog.conf": "../../available/blog", "plain": "snippet"}
    (duplicate,) = check(write_tree(tmp_path, files, links), {}, enforce=False)["duplicates"]
    found = json.loads(json.dumps(duplicate["definitions"]).replace(f"{tmp_path}/", ""))
    assert [tuple(definition.values()) for definition in found] == [
        ("snippet", 1, "snippet", "enabled/own/blog.conf", "enabled/own/blog.conf:1"),
        ("enabled/shop/site.conf", 2, "apps/shop/site.conf", "enabled/shop", "nginx.conf:1"),
        ("plain", 1, "snippet", None, "nginx.conf:1"),  # Without this link the include would fail.
    ]


def test_only_ascii_letters_lose_their_case(tmp_path):
    spellings = [name.encode().decode("latin-1") for name in ("É", "é", "\N{KELVIN SIGN}", "k")]
    config = write_tree(tmp_path, {"conf.d/a.conf": "".join(map(upstream, spellings))})
    assert check(config, {}, enforce=True)["duplicates"] == []


def test_bytes_that_are_not_text_reach_the_result_escaped(tmp_path):
    config = write_tree(tmp_path, {"conf.d/caf\xe9.conf": upstream("A\xe9") + upstream("a\xe9") + "}"})
    with pytest.raises(SparkedgeError) as raised:
        check(config, {}, enforce=True)
    assert raised.value.details["duplicates"][0]["name"] == r"a\xe9"
    assert rb"caf\xe9.conf:2" in str(raised.value).encode()
    assert json.dumps(raised.value.details, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"server {{ {upstream()} }}", "only directly inside"),
        ("upstream pool;", "one name and a block"),
        ("upstream pool extra { server a; }", "one name and a block"),
        ("upstream empty { }", "has no servers"),
        ("server { location / { proxy_pass http://POOL:8000/v1; } }", "may not have a port"),
    ],
)
def test_other_faults_of_upstreams_are_problems(tmp_path, text, problem):
    result = check(write_tree(tmp_path, {"conf.d/a.conf": upstream() + text}), {}, enforce=True)
    assert result["duplicates"] == []
    assert result["warnings"] == result["problems"]
    (found,) = result["problems"]
    assert "a.conf:2: " in found
    assert problem in found


def test_a_missing_main_file_does_not_pass_for_clean(tmp_path):
    with pytest.raises(SparkedgeError, match=r"Nothing was checked: .*No such file"):
        check(tmp_path / "typo.conf", {}, enforce=True)
