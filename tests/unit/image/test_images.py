"""An image's content, from what `docker image inspect` says of it."""

import json
from subprocess import CompletedProcess

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image import images

CONFIG = {"Env": ["PATH=/usr/bin"], "Entrypoint": ["vllm", "serve"]}
IMAGE = {"Id": "sha256:1", "Config": CONFIG, "RootFS": {"Layers": ["sha256:a", "sha256:b"]}}


@pytest.mark.parametrize(
    ("change", "is_same"),
    [
        ({"Id": "sha256:2", "RepoDigests": ["vllm@sha256:2"]}, True),  # spark-arena/sparkrun#152
        ({"Config": {**CONFIG, "Cmd": None, "User": "", "Hostname": "", "Tty": False}}, True),  # an older Docker
        ({"RootFS": {"Layers": ["sha256:b", "sha256:a"]}}, False),
        ({"Config": {**CONFIG, "Env": ["PATH=/opt/bin"]}}, False),
        ({"Config": {**CONFIG, "Entrypoint": ["vllm"]}}, False),
    ],
)
def test_content_is_the_layers_and_how_they_run(monkeypatch, change, is_same):
    def content(details):
        monkeypatch.setattr(images, "attempt", lambda *argv: CompletedProcess(argv, 0, json.dumps([details])))
        return images.find_image("vllm").content

    assert (content(IMAGE) == content({**IMAGE, **change})) == is_same
