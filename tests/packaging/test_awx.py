"""awx/configure.yml with the real awx.awx modules, which check every argument, and a stand-in for the server."""

import json
import threading

import pytest

from tests.packaging.awx_api import Api
from tools import specs
from tools.environments import environment
from tools.shipping import User

SETTINGS = {
    "sparkedge_awx_scm_url": "https://git.example.invalid/inference.git",
    "sparkedge_awx_inventory": "Sparks",
    "sparkedge_awx_credentials": ["ssh"],
}


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    """A user with awx.awx 24.6.1, which PyPI has only inside the ansible package."""
    user = User(tmp_path_factory.mktemp("admin"))
    source = next(environment("awx", ["--no-deps", "ansible==12.3.0"]).glob("lib/*/site-packages/*/awx"))
    namespaces = user.collection.parent.parent
    namespaces.mkdir(parents=True)
    (namespaces / "awx").symlink_to(source)
    return user


@pytest.fixture(scope="module")
def configure(project, admin):
    def run(api):
        host = {"CONTROLLER_HOST": f"http://127.0.0.1:{api.server_port}", "CONTROLLER_OAUTH_TOKEN": "test"}
        return admin.run("ansible-playbook", "awx/configure.yml", "-e", json.dumps(SETTINGS), cwd=project, **host)

    return run


@pytest.fixture(scope="module")
def api(configure):
    with Api() as server:
        for kind, name in (("organizations", "Default"), ("inventories", "Sparks"), ("credentials", "ssh")):
            server.add(kind, name=name)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        configure(server)
        yield server
        server.shutdown()


def test_a_second_run_changes_nothing(api, configure):
    assert "Nothing changed" in configure(api)


def test_each_job_has_its_playbook_inventory_and_credentials(api, project):
    jobs = api.objects["job_templates"]

    assert [job["name"].split()[1] for job in jobs] == [
        "plan",
        "deploy",
        "status",
        "keys",
        "usage",
        "logs",
        "report",
        "rollback",
        "pause",
        "resume",
        "benchmark",
        "tune",
        "teardown",
    ]
    for job in jobs:
        assert (project / job["playbook"]).is_file()
        assert api.get(job["inventory"])["name"] == "Sparks"
        assert api.get(job["project"])["scm_url"] == SETTINGS["sparkedge_awx_scm_url"]
        assert [credential["name"] for credential in api.related(job, "credentials")] == ["ssh"]
        assert job["survey_enabled"] == bool(api.surveys.get(job["name"]))


def test_the_workflow_deploys_only_after_an_approved_plan(api):
    def name(node):
        return api.get(node["unified_job_template"])["name"]

    nodes = api.objects["workflow_job_template_nodes"]

    assert {name(node): list(map(name, api.related(node, "success_nodes"))) for node in nodes} == {
        "sparkedge plan": ["Deploy this plan?"],
        "Deploy this plan?": ["sparkedge deploy"],
        "sparkedge deploy": [],
    }
    assert api.surveys["sparkedge plan, approve and deploy"]["spec"] == api.surveys["sparkedge deploy"]["spec"]


def test_only_status_is_scheduled(api):
    assert [api.get(item["unified_job_template"])["name"] for item in api.objects["schedules"]] == ["sparkedge status"]


def test_injectors_arrive_untemplated_and_set_our_secrets(api):
    for kind in api.objects["credential_types"]:
        (field,) = kind["inputs"]["fields"]
        ((variable, template),) = kind["injectors"]["extra_vars"].items()

        assert template == "{{ " + field["id"] + " }}"
        assert field["secret"] and specs.is_secret(specs.variables()[variable])


def test_the_playbook_passes_ansible_lint(project, admin, tmp_path):
    for name in ("configure.yml", "objects.yml"):
        (tmp_path / name).write_text((project / "awx" / name).read_text())

    path = str(admin.home / ".ansible/collections")

    report = admin.run(
        "ansible-lint", "--offline", "--profile=production", ".", cwd=tmp_path, ANSIBLE_COLLECTIONS_PATH=path
    )

    assert "0 failure(s), 0 warning(s)" in report
