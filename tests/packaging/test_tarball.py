"""What is shipped, and that nothing else is."""

import tarfile

from tools.environments import core
from tools.shipping import User, commit, copy_project, source_files

SHIPPED = ("CHANGELOG.md", "LICENSE", "README.md", "bin", "docs", "meta", "monitoring", "playbooks", "plugins", "roles")
MANIFESTS = {"FILES.json", "MANIFEST.json"}

STRAY_NAMES = """
    .env .env.production .netrc .ssh/id_rsa .vault_pass ansible.log api-key auth.json ca.crt client.p12 core
    credentials.json deploy_key dump.sql group_vars/all/main.yml hf_token host_vars/spark.yml hosts hosts.ini
    id_ecdsa id_ed25519 id_rsa inventory.yml key kubeconfig main.yml.bak main.yml~ notes.txt pass password
    private/site.key privkey.pem prod.env role_id secrets.yml server.key site.retry sparkedge-bench.json
    terraform.tfstate token.py vault-password.txt vault.yml
""".split()  # noqa: SIM905
# Files of a type that we ship, in places where it holds somebody's settings.
STRAY_PATHS = """
    NOTES.md bin/activate bin/deploy.sh demo.yml dist/old.tar.gz docker-compose.yml inventory/production.yml
    meta/keys.yml models.yml monitor.yml playbook.yml playbooks/keys.yml plugin.py production.yml requirements.yml
    roles/geerlingguy.docker/tasks/main.yml roles/spark_vllm/defaults/local.yml roles/spark_vllm/vars/keys.yml
""".split()  # noqa: SIM905


def allowed():
    names = (name for name in source_files() if name.split("/")[0] in SHIPPED)
    return {name for name in names if not name.startswith("playbooks/collections/")}


def files_in(tarball):
    with tarfile.open(tarball) as archive:
        return {member.name for member in archive if not member.isdir()} - MANIFESTS


def plant(project):
    folders = {folder for name in allowed() for folder in (project / name).parents if folder.is_relative_to(project)}
    for path in [folder / name for folder in folders for name in STRAY_NAMES] + [project / p for p in STRAY_PATHS]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("planted")


def test_the_tarball_holds_the_allow_list(tarball):
    assert files_in(tarball) == allowed()


def test_no_stray_file_in_any_folder_is_packed(tmp_path, user):
    plant(copy_project(tmp_path))

    assert files_in(user.build(tmp_path)) == allowed()


def test_make_dist_packs_only_what_is_committed(tmp_path, user):
    """Even a file that looks like ours, which no pattern can tell from them."""
    commit(copy_project(tmp_path))
    (tmp_path / "roles/spark_vllm/profiles/ours-alone.yml").write_text("planted")

    user.run("make", "dist", cwd=tmp_path)

    assert files_in(next(tmp_path.glob("dist/*.tar.gz"))) == allowed()


def test_a_git_url_installs_the_same_files_with_nothing_but_ansible_core(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"), core("2.15"))

    user.install(commit(copy_project(tmp_path_factory.mktemp("repository"))))

    found = {str(path.relative_to(user.collection)) for path in user.collection.rglob("*") if not path.is_dir()}
    assert found - MANIFESTS == allowed()
