"""A secret in a model's flags or variables is in neither `--diff` nor the report."""

import json
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._report import findings
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.masks import mask_compose
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.compose import render_compose

PLACES = {
    "a variable": {"env": {"MY_TOKEN": 'a "b"\nhunter2'}},
    "JSON in a variable": {"env": {"CACHE_CONFIG": '{"password": "hunter2"}'}},
    "a flag": {"vllm_args": {"store_password": "hunter2"}},
    "inside a flag": {"vllm_args": {"model_loader_extra_config": {"s3": {"secret_access_key": "hunter2"}}}},
}


@pytest.fixture(params=PLACES)
def release(request, make_release):
    return make_release("chat-1", **PLACES[request.param])


def test_the_diff_hides_its_line_and_no_other(release):
    compose = render_compose(release, Path("/hub"), True)
    lines, shown = compose.splitlines(), mask_compose(compose).splitlines()
    assert [line for line in lines if line not in shown] == [next(line for line in lines if "hunter2" in line)]
    assert "hunter2" not in str(shown)


def test_the_report_has_the_release_without_it(release, monkeypatch):
    monkeypatch.setattr(findings, "RELEASES", release.folder.parent)
    found = findings.describe_host(is_spark=True, is_edge=False)["findings"]
    (described,) = found["releases"]
    assert described["id"] == "chat-1" and "hunter2" not in json.dumps(found)
