"""The checks of Galaxy, of the documentation site and of ansible-test."""

import json
import sys
from pathlib import Path

import ansible_test

from tools.environments import environment
from tools.shipping import User


def test_galaxy_importer(tarball, tmp_path):
    user = User(tmp_path, environment("importer", ["galaxy-importer"]) / "bin")
    # `make lint` runs ansible-lint, with the same profile.
    (tmp_path / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")

    log = user.run("python", "-m", "galaxy_importer.main", tarball, GALAXY_IMPORTER_CONFIG="importer.cfg")

    assert "Importer processing completed successfully" in log
    assert [line for line in log.splitlines() if line.startswith(("WARNING", "ERROR"))] == []


def test_antsibull_docs(installed):
    options = [
        "--plugin-docs",
        "--validate-collection-refs=all",
        "--disallow-unknown-collection-refs",
        "--skip-rstcheck",
    ]

    assert installed.run("antsibull-docs", "lint-collection-docs", *options, installed.collection) == ""


def test_validate_modules(installed):
    """Its script is run directly, since `ansible-test sanity` would install pinned packages. Both skip filters."""
    script = Path(ansible_test.__file__).parent / "_util/controller/sanity/validate-modules/validate.py"
    modules = [path.relative_to(installed.collection) for path in installed.collection.glob("plugins/modules/*.py")]
    collection = ["--collection", "ansible_collections/sparkedge/inference", "--collection-version", "0.3.0"]
    settings = {"ANSIBLE_COLLECTIONS_PATH": str(installed.collection.parents[2]), "PYTHONWARNINGS": "ignore"}

    report = installed.run(
        sys.executable,
        script,
        "--format=json",
        "--arg-spec",
        *collection,
        *modules,
        cwd=installed.collection,
        **settings,
    )

    assert modules
    assert json.loads(report) == {}


def test_ansible_builder_accepts_the_execution_environment(project, user):
    user.run("ansible-builder", "create", "--file", project / "execution-environment.yml", "--context", "context")

    assert "ansible-runner" in next(user.home.glob("context/*file")).read_text()
    assert "openssh-clients" in (user.home / "context/_build/bindep.txt").read_text()
