"""From the probe's findings to vllm_image's result. The probe is real, and runs here in place of a container."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Mount
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image import check, prepare
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.container import ANSWER
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.images import Image
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.pull import Pull

STANDIN = Path(__file__).parents[3] / "lab/standin"


@pytest.fixture
def probes(tmp_path, monkeypatch):
    questions = []

    def ask_here(image, purpose, command, stdin, options, timeout):
        questions.append(stdin)
        argv = [sys.executable, "-B", *command[1:]]
        output = subprocess.check_output(argv, input=stdin, env={"PYTHONPATH": str(STANDIN)}, text=True)
        return {**json.loads(output.partition(ANSWER)[2]), "output": ""}

    monkeypatch.setattr(check, "FINDINGS", tmp_path)
    monkeypatch.setattr(check, "ask_container", ask_here)
    monkeypatch.setattr(prepare, "pull_image", lambda reference, *_: Pull(Image(reference, "sha256:0")))
    return questions


def prepared(**vllm_args):
    return prepare.prepare_image("vllm", vllm_args, {}, None, gpu=False, update=False, wait=0, check_mode=False)


def test_findings_are_kept_and_a_damaged_copy_is_replaced(probes, tmp_path):
    result = prepared(max_model_len=512)
    assert result.keys() == {"id", "content", "vllm_version", "command", "changed", "finished", "warnings"}
    assert prepared(max_model_len=512) == result and len(probes) == 1
    next(tmp_path.glob("0/*.json")).write_text("{")
    assert prepared(max_model_len=512) == result and len(probes) == 2


def test_a_refusal_names_the_flag_and_carries_the_id(probes):
    with pytest.raises(SparkedgeError, match="The nearest is --max-model-len") as refusal:
        prepared(max_modl_len=512)
    assert refusal.value.details["id"] == "sha256:0"


def test_a_file_is_looked_for_in_the_image_unless_it_is_mounted(probes, tmp_path):
    def prepared_with(template, *mounts):
        return prepare.prepare_image(
            "vllm", {"chat_template": template}, {}, None, False, False, 0, False, None, mounts
        )

    with pytest.raises(SparkedgeError, match=r"has no file /data/chat\.jinja"):
        prepared_with("/data/chat.jinja")
    with pytest.raises(SparkedgeError, match="absent, which is not on this host"):
        prepared_with("/data/chat.jinja", Mount(str(tmp_path / "absent"), "/data"))
    assert prepared_with("/data/chat.jinja", Mount(str(tmp_path), "/data"))["finished"]
    assert prepared_with("/opt/extra/chat.jinja")["finished"] and prepared_with("{{ a }}.jinja")["finished"]
