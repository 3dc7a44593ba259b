"""The command's wheel. The scenario gb10 installs it on a Spark."""

import zipfile

from tests.packaging.test_tarball import allowed, plant
from tools.shipping import copy_project, source_files

COLLECTION = "ansible_collections/sparkedge/inference/"


def test_it_holds_the_command_and_the_collection_and_no_private_file(tmp_path, user):
    plant(copy_project(tmp_path))

    user.run("python", "-m", "hatchling", "build", "--target=wheel", cwd=tmp_path)

    names = {
        name for name in zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))).namelist() if ".dist-info/" not in name
    }
    runs = {name for name in allowed() if name.startswith(("meta/", "playbooks/", "plugins/", "roles/"))}
    command = {name for name in source_files() if name.startswith("sparkedge_cli/")}
    assert names == {COLLECTION + name for name in (*runs, "galaxy.yml")} | command
