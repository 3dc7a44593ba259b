"""A file cannot be added to docs/files.md without a row in tests/damage.py."""

import re
from fnmatch import fnmatch

import pytest

from lab.system import CHECKOUT
from tests.damage import EDGE, SPARK

PLAYBOOKS = {path.name for path in CHECKOUT.glob("playbooks/*.yml")}


def listed(heading):
    """Each row's paths, and the files that its text names."""
    section = (CHECKOUT / "docs/files.md").read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    for _, paths, text, _ in (line.split("|") for line in section.splitlines() if line.startswith("| `")):
        names = [*re.findall("`(.+?)`", paths), *re.findall(r"`([\w./-]*\.[a-z]{2,5})`", text)]
        yield from (re.sub(r"<.+?>(-+<.+?>)?", "*", name) for name in names if name not in PLAYBOOKS)


def has_row(name, table):
    """A row for a whole folder does not stand for a file that the page names."""
    wanted = f"*{name}*" if name.endswith("/") else f"*{name}"
    return any(fnmatch(row, wanted) for row in table)


@pytest.mark.parametrize(("heading", "table"), [("A Spark", SPARK), ("The edge", EDGE)], ids=["Spark", "edge"])
def test_every_listed_file_has_a_row(heading, table):
    names = list(listed(heading))
    assert len(names) > 15
    assert [name for name in names if not has_row(name, table)] == []
