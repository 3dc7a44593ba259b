"""What is shipped, and that nothing else is."""

import tarfile

from tools.environments import core
from tools.shipping import User, commit, copy_project, source_files

SHIPPED = ("CHANGELOG.md", "LICENSE", "README.md", "bin", "docs", "meta", "monitoring", "playbooks", "plugins", "roles")
MANIFESTS = {"FILES.json", "MANIFEST.json"}

PRIVATE = """
    .env .env.production .netrc .ssh/id_rsa .vault_pass group_vars/all/vault.yml host_vars/spark.yml
    inventory.yml inventory/production.yml
""".split()  # noqa: SIM905


def allowed():
    names = (name for name in source_files() if name.split("/")[0] in SHIPPED)
    return {name for name in names if not name.startswith("playbooks/collections/")}


def files_in(tarball):
    with tarfile.open(tarball) as archive:
        return {member.name for member in archive if not member.isdir()} - MANIFESTS


def plant(project):
    folders = {folder for name in allowed() for folder in (project / name).parents if folder.is_relative_to(project)}
    for path in (folder / name for folder in folders for name in PRIVATE):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("planted")


def test_the_tarball_holds_the_product_and_nothing_for_development(tarball):
    assert files_in(tarball) == allowed()


def test_no_hidden_file_or_inventory_in_any_folder_is_packed(tmp_path, user):
    plant(copy_project(tmp_path))

    assert files_in(user.build(tmp_path)) == allowed()


def test_a_new_playbook_is_packed_whatever_its_name(tmp_path, user):
    new = {"playbooks/keys.yml", "playbooks/logs.yml", "playbooks/tokens.yml"}
    copy_project(tmp_path)
    for name in new:
        (tmp_path / name).touch()

    assert new <= files_in(user.build(tmp_path))


def test_make_dist_packs_only_what_is_committed(tmp_path, user):
    """A key or a profile of one's own, which the patterns in galaxy.yml would let through."""
    commit(copy_project(tmp_path))
    for name in ("server.key", "roles/spark_vllm/profiles/ours-alone.yml"):
        (tmp_path / name).write_text("planted")

    user.run("make", "dist", cwd=tmp_path)

    assert files_in(next(tmp_path.glob("dist/*.tar.gz"))) == allowed()


def test_a_git_url_installs_the_same_files_with_nothing_but_ansible_core(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"), core("2.15"))

    user.install(commit(copy_project(tmp_path_factory.mktemp("repository"))))

    found = {str(path.relative_to(user.collection)) for path in user.collection.rglob("*") if not path.is_dir()}
    assert found - MANIFESTS == allowed()
