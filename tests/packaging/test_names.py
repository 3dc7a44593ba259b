"""A clone runs its own code, whatever else is installed and however it is started."""

import shutil

import pytest

from tools.environments import CORES, core
from tools.shipping import User, copy_project

STALE = "A task of the stale copy"


@pytest.fixture
def clone(tmp_path):
    return copy_project(tmp_path)


def leave_stale_copy(installed, collections):
    copy = shutil.copytree(installed.collection, collections / "ansible_collections/sparkedge/inference")
    for tasks in copy.glob("roles/*/tasks/*.yml"):
        tasks.write_text(f"- {{name: {STALE}, ansible.builtin.ping: }}")


def playbooks(clone):
    return ["site.yml", *sorted(f"playbooks/{path.name}" for path in clone.glob("playbooks/*.yml"))]


@pytest.mark.parametrize("release", CORES)
def test_no_installed_copy_shadows_the_clone(release, clone, installed, tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"), core(release))
    # Where installs go from inside the clone, and from anywhere else.
    leave_stale_copy(installed, clone / ".ansible/collections")
    leave_stale_copy(installed, user.home / ".ansible/collections")

    # The first shows that the copy would be noticed. Each of the others starts in a folder of its own.
    assert STALE in user.run("ansible-playbook", "--list-tasks", "sparkedge.inference.site")
    assert STALE not in user.run("ansible-playbook", "--list-tasks", "site.yml", cwd=clone)
    assert STALE not in user.run("ansible-playbook", "--list-tasks", *playbooks(clone)[1:], cwd=clone)


def test_a_copy_in_the_home_folder_does_not_shadow_the_clone_by_name(clone, installed, user):
    leave_stale_copy(installed, user.home / ".ansible/collections")

    assert STALE not in user.run("ansible-playbook", "--list-tasks", "sparkedge.inference.site", cwd=clone)


def test_an_install_inside_the_clone_leaves_its_links(clone, tarball, user):
    user.run("ansible-galaxy", "collection", "install", "--force", tarball, cwd=clone)

    assert (clone / "collections/ansible_collections/sparkedge/inference/roles").is_symlink()


@pytest.mark.parametrize("playbook", ["site.yml", "playbooks/status.yml"])
def test_names_resolve_when_the_collections_path_is_overridden(playbook, project, user):
    """ansible/awx#14174: AWX sets the path in the environment, which wins over the project's ansible.cfg."""
    path = f"{user.home}/requirements_collections:~/.ansible/collections:/usr/share/ansible/collections"

    tasks = user.run("ansible-playbook", "--list-tasks", playbook, cwd=project, ANSIBLE_COLLECTIONS_PATH=path)

    assert "sparkedge.inference.spark_vllm :" in tasks
