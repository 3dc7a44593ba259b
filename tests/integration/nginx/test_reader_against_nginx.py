"""Seeded random configurations, judged by the reader and by real nginx."""

import os
import random
import re
import subprocess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader import upstreams
from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.tree import load
from tests.unit.nginx.trees import upstream, write_tree

ROUNDS = int(os.environ.get("NGINX_ROUNDS", "40"))
PREAMBLE = "pid nginx.pid; error_log stderr; events {}\n"
HTTP = "access_log off;" + "".join(
    f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
)
STREAM_MODULE = "load_module /usr/lib/nginx/modules/ngx_stream_module.so;\n"
seeds = pytest.mark.parametrize("seed", range(5))


def run_nginx(config, flag="-t"):
    done = subprocess.run(
        ["/usr/sbin/nginx", flag, "-p", config.parent, "-c", config], capture_output=True, timeout=120, check=False
    )
    return done.returncode == 0, os.fsdecode(done.stdout), os.fsdecode(done.stderr)


def random_upstream(rng):
    name = "".join(rng.choice([c, c.upper()]) for c in rng.choice(["pool", "pool2", "a#b", "a}b", "${a}", "\xe9", "x"]))
    quote = rng.choice(["", "", '"', "'"])
    gap = rng.choice([" ", "\t", "\r\n", " # upstream pool {\n"])
    return f"upstream{gap}{quote}{name}{quote}{rng.choice(['', gap])}{{server 127.0.0.1:1;}}"


def random_file(rng, snippets):
    def piece():
        variable = f"$v{rng.getrandbits(24)}"
        return rng.choice(
            [
                random_upstream(rng),
                f"# \xff {upstream()}",
                f"map $remote_addr {variable} {{ upstream pool; default ${{remote_addr}}; }}",
                f"map $remote_addr {variable} {{ default '\\'; }} {upstream()}'; }}",
                f"geo {variable} {{ default upstream; }}",
                f"include {rng.choice(snippets)};",
                "\n",
            ]
        )

    return rng.choice(["", " ", "\n"]).join(piece() for _ in range(rng.randrange(3)))


def random_tree(rng, root):
    files = {
        "nginx.conf": f"{STREAM_MODULE}{PREAMBLE}http {{ {HTTP} include conf.d/*.conf; include sites-enabled/*; }}\n"
        "stream { include streams/*; }",
        "snippets/inner": random_file(rng, ["none/*"]),
        "snippets/outer": random_file(rng, ["snippets/inner", "snippets/[i]*"]),
    }
    links = {}
    for _ in range(rng.randrange(2, 9)):
        name = rng.choice(["a", "B", ".c", "d e"]) + rng.choice([".conf", ".conf", ".conf.bak", ""])
        path = f"{rng.choice(['conf.d', 'sites-enabled', 'streams'])}/{name}"
        text = random_file(rng, ["snippets/inner", "snippets/outer", f"{root}/snippets/../snippets/in?er"])
        if path in files or path in links:
            continue
        if rng.random() < 0.5:
            files[path] = text
        else:
            files.setdefault(f"available/{name}", text)
            links[path] = f"../available/{name}"
    return write_tree(root, files, links)


@seeds
def test_duplicates(tmp_path, seed):
    rng = random.Random(seed)
    verdicts = set()
    for index in range(ROUNDS):
        config = random_tree(rng, tmp_path / str(index))
        tree = load(config)
        assert tree.problems + upstreams.problems(tree, upstreams.definitions(tree)) == [], config
        in_reading_order = tree.find("http", "upstream") + tree.find("stream", "upstream")
        seconds = sorted(
            (one.definitions[1] for one in upstreams.duplicates(upstreams.definitions(tree))),
            key=in_reading_order.index,
        )
        ok, _, errors = run_nginx(config)
        verdicts.add(ok)
        assert ok == (not seconds), (config, errors)
        if seconds:
            name, path, line = re.search(r'duplicate upstream "(.*)" in (.*):(\d+)', errors).groups()
            assert (name, path) == (seconds[0].args[0], seconds[0].source.path), config
            assert 0 <= int(line) - seconds[0].line <= 2  # nginx gives the line of the brace.
    assert verdicts == {True, False}


@seeds
def test_words(tmp_path, seed):
    """nginx quotes an unknown directive's name, which shows what it made of a run of awkward characters."""
    rng = random.Random(seed)
    for _ in range(ROUNDS * 3):
        soup = "".join(rng.choices("ant\xe9\"\"''\\\\$${};#)  \n", k=rng.randrange(1, 9)))
        config = write_tree(tmp_path, {"nginx.conf": f"{soup} end;"})
        tree = load(config)
        _, _, errors = run_nginx(config)
        unknown = re.search(r'unknown directive "(.*)" in /', errors, re.DOTALL)
        if unknown:
            assert tree.directives[0].name == unknown[1], soup
        else:
            assert bool(tree.problems) == ("unexpected" in errors), soup


@seeds
def test_syntax_errors(tmp_path, seed):
    """A server's names may be any words, so only the syntax decides whether nginx takes them."""
    rng = random.Random(seed)
    for _ in range(ROUNDS * 3):
        soup = "".join(rng.choices("aaa\"\"''\\\\$${{}#)  \n", k=rng.randrange(1, 9)))
        text = f"{PREAMBLE}http {{ {HTTP} server {{ listen unix:{tmp_path}/s; server_name x {soup};\n}} }}"
        config = write_tree(tmp_path, {"nginx.conf": text})
        ok, _, errors = run_nginx(config)
        if "is not terminated" not in errors:
            assert ok == (not load(config).problems), (soup, errors)


@pytest.mark.parametrize("shape", ["a {};", "a {} ;", "a '{}';", "a '{}' ;", "#{}\na b;", "a b;#{}"])
def test_the_longest_word(tmp_path, shape):
    for length in range(4092, 4098):
        rows = shape.format("x" * length)
        text = f"{PREAMBLE}http {{ {HTTP} map $host $a {{ include rows; }} }}"
        config = write_tree(tmp_path, {"nginx.conf": text, "rows": rows})
        assert run_nginx(config)[0] == (not load(config).problems), length


@seeds
def test_wildcards(tmp_path, seed):
    """`nginx -T` lists the files that it read, in order."""
    names = ["a", "B", "ab", "a.b", ".a", "1", "-", "]", "[a]", "*", "!", "^", "a\\", "\xc3\xa9", "\xe9"]
    folders = ["d", "d-", "d.e", ".d"]
    write_tree(tmp_path, {f"top/{folder}/{name}": "#" for folder in folders for name in names})
    pieces = [*"ab.B*****??[]-", "[ab]", "[!a]", "[^a]", "[A-a]", "[]a]", "[!]]", "[a-]", "[b-a]", "[.]", "[\\]]"]
    pieces += ["[[:digit:]]", "[![:alpha:]]", "\\*", "\\[", "\\.", "\xc3\xa9"]
    rng = random.Random(seed)
    for _ in range(ROUNDS * 2):
        folder = rng.choice(["d", "d", "*", "d*", ".*/d", "?", "[d]?*", "d/../?-", "./d/", "\\d"])
        pattern = f"top/{folder}/{''.join(rng.choices(pieces, k=rng.randrange(1, 4)))}"
        config = write_tree(tmp_path, {"nginx.conf": f"{PREAMBLE}include '{pattern}';"})
        tree = load(config)
        ok, dump, errors = run_nginx(config, "-T")
        assert ok == (not tree.problems), (pattern, errors)
        if ok:
            assert re.findall(r"^# configuration file (.*):$", dump, re.MULTILINE) == tree.files, pattern
