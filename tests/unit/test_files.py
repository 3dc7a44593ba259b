"""Stored documents: older formats are migrated, and newer or damaged ones stop the run."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.files import read_document, write_document

MIGRATIONS = {
    1: lambda document: {"ports": [document["port"]]},
    2: lambda document: {**document, "count": len(document["ports"])},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


@pytest.mark.parametrize(
    ("version", "stored"), [(1, {"port": 8000}), (2, {"ports": [8000]}), (3, {"ports": [8000], "count": 1})]
)
def test_each_format_takes_the_steps_that_it_lacks_and_its_file_stays(path, version, stored):
    write_document(path, stored, version)
    before = path.read_bytes()

    assert read_document(path, 3, MIGRATIONS) == {"ports": [8000], "count": 1}
    assert path.read_bytes() == before


def test_no_file_is_no_document(path):
    assert read_document(path, 3, MIGRATIONS) is None


def test_a_newer_format_asks_for_an_upgrade(path):
    write_document(path, {}, version=4)

    with pytest.raises(SparkedgeError, match=r"has format 4, and this release reads format 3\. Upgrade"):
        read_document(path, 3, MIGRATIONS)


@pytest.mark.parametrize("migrations", [None, {1: MIGRATIONS[1]}, {2: MIGRATIONS[2]}])
def test_a_missing_step_is_never_skipped(path, migrations):
    write_document(path, {"port": 8000})

    with pytest.raises(SparkedgeError, match="has format 1, which this release no longer reads"):
        read_document(path, 3, migrations)


@pytest.mark.parametrize(
    "text", ["", "{", "[]", "null", "{}", *(f'{{"format": {junk}}}' for junk in ("null", '"1"', "true", 1.5, 0, -1))]
)
def test_a_damaged_file_is_no_reason_to_upgrade(path, text):
    path.write_text(text)

    with pytest.raises(SparkedgeError, match=r"state\.json is (damaged|not valid JSON).*from a backup"):
        read_document(path, 3, MIGRATIONS)
