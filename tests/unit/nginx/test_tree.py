import os

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.tree import load
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from tests.unit.nginx.trees import upstream, write_tree


def names(tree):
    return [directive.args[0] for directive in tree.find("http", "upstream")]


def test_each_problem_is_listed_and_the_scan_goes_on(tmp_path):
    files = {
        "conf.d/a.conf": "include missing.conf;\ninclude none/*;\ninclude a b;\n" + upstream("a"),
        "conf.d/b.conf": upstream("b") + "server {",
        "conf.d/c.conf": "map $a $b {\n x { }\n}\n",
        "sites-enabled/folder/hidden": upstream("hidden"),
        "sites-enabled/z": upstream("z"),
    }
    links = {"sites-enabled/gone": "../gone", "sites-enabled/loop": "loop", "sites-enabled/masked": "/dev/null"}
    tree = load(write_tree(tmp_path, files, links))
    assert names(tree) == ["a", "b", "z"]
    assert [problem.replace(f"{tmp_path}/", "") for problem in tree.problems] == [
        "conf.d/a.conf:1: cannot read missing.conf: No such file or directory",
        'conf.d/a.conf:3: "include" takes one path and ends with ";"',
        'conf.d/b.conf:2: unexpected end of file, expecting "}"',
        'conf.d/c.conf:2: unexpected "{"',
        "nginx.conf:4: cannot read sites-enabled/folder: Is a directory",
        "nginx.conf:4: cannot read sites-enabled/gone, a link to ../gone: No such file or directory",
        "nginx.conf:4: cannot read sites-enabled/loop, a link to loop: Too many levels of symbolic links",
    ]


def test_relative_includes_start_beside_the_main_link_and_not_its_target(tmp_path):
    write_tree(tmp_path / "store", {"conf.d/a.conf": upstream("beside_target")})
    config = write_tree(tmp_path / "etc", {"conf.d/a.conf": upstream("beside_link")})
    config.unlink()
    config.symlink_to("../store/nginx.conf")
    assert names(load(config)) == ["beside_link"]


def test_only_some_tables_include_files(tmp_path):
    tables = "map $a $b { include rows; }\nsplit_clients $a $c { include rows; }"
    tree = load(write_tree(tmp_path, {"conf.d/a.conf": tables, "rows": "upstream pool;"}))
    assert [row.name for table in tree.find("http")[0].children for row in table.children] == ["upstream", "include"]
    assert not tree.problems


def test_planned_files_are_seen_by_wildcards_and_through_links(tmp_path):
    config = write_tree(
        tmp_path,
        {"conf.d/b.conf": upstream("stale"), "sites-available/old": upstream("old"), "sites-available/x": ""},
        {f"sites-enabled/{name}": f"../sites-available/{name}" for name in ("old", "new", "x")},
    )
    overlay = {
        "conf.d/a.conf": upstream("added") + "include ours/*/*.conf;",
        "conf.d/a.txt": upstream("unmatched"),
        "conf.d/b.conf": upstream("replaced"),
        "ours/deep/c.conf": upstream("in_new_folder"),
        "sites-available/new": upstream("behind_link"),
        "sites-enabled/old": None,
        "sites-available/x": None,
    }
    tree = load(config, {str(tmp_path / name): text for name, text in overlay.items()})
    assert names(tree) == ["added", "in_new_folder", "replaced", "behind_link"]
    assert len(tree.problems) == 1
    assert "sites-enabled/x, a link to ../sites-available/x: It is about to be removed" in tree.problems[0]
    assert names(load(config)) == ["stale", "old"]


def test_a_planned_file_may_be_named_through_a_linked_folder(tmp_path):
    write_tree(tmp_path / "real", {"conf.d/a.conf": upstream("before")})
    (tmp_path / "alias").symlink_to("real")
    overlay = {str(tmp_path / "alias/conf.d/a.conf"): upstream("after")}
    assert names(load(tmp_path / "real/nginx.conf", overlay)) == ["after"]


def test_a_whole_configuration_may_be_planned(tmp_path):
    config = tmp_path / "new/nginx.conf"
    assert "No such file" in load(config).problems[0]
    assert names(load(config, {str(config): f"http {{ {upstream()} }}"})) == ["pool"]


@pytest.mark.parametrize(
    ("files", "links", "message"),
    [
        ({"conf.d/a.conf": "include conf.d/*.conf;"}, {}, r"cycle: \S+/a.conf -> \S+/a.conf"),
        ({"conf.d/a.conf": "include b;", "b": "include c;"}, {"c": "nginx.conf"}, r"cycle: \S+/nginx.conf( -> \S+){3}"),
        ({"conf.d/a.conf": "map $a $b { include b; }", "b": "include ./b;"}, {}, "cycle"),
        (
            {"conf.d/a.conf": "include 0;", "60": "", **{str(n): f"include {n + 1};" * 2 for n in range(60)}},
            {},
            "many times over",
        ),
        ({"conf.d/a.conf": "include 0;", **{str(n): f"include {n + 1};" for n in range(300)}}, {}, "nested"),
        ({"conf.d/a.conf": "a {" * 10_000 + "}" * 10_000}, {}, "nested"),
        ({"conf.d/a.conf": f"include maze{'/*' * 20};"}, {f"maze/{n}": "." for n in range(50)}, "Narrow the pattern"),
        ({"conf.d/a.conf": "a;" * 6_000_000}, {}, "more than 5,000,000 words"),
    ],
    ids=["self", "through a link", "in a map", "bomb", "chain", "blocks", "maze", "words"],
)
def test_endless_configurations_are_refused(tmp_path, files, links, message):
    with pytest.raises(SparkedgeError, match=message):
        load(write_tree(tmp_path, files, links))


def test_a_named_pipe_is_refused_without_being_opened(tmp_path):
    config = write_tree(tmp_path, {"conf.d/a.conf": ""})
    os.mkfifo(tmp_path / "conf.d/pipe.conf")
    with pytest.raises(SparkedgeError, match=r"pipe\.conf is a named pipe"):
        load(config)


def test_a_huge_file_is_refused_unless_it_is_a_table(tmp_path):
    config = write_tree(tmp_path, {"conf.d/a.conf": "geo $a { include huge; }", "huge": ""})
    os.truncate(tmp_path / "huge", 2**36)
    assert not load(config).problems
    with pytest.raises(SparkedgeError, match="huge is larger than 32 MiB"):
        load(config, {str(tmp_path / "conf.d/b.conf"): "include huge;"})
