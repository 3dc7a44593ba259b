"""The probe as the container runs it, against the stand-in's vLLM package. molecule holds it to real vLLM."""

import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image import probe
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.container import ANSWER
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.image.verdict import Findings, refusals

STANDIN = Path(__file__).parents[3] / "lab/standin"


def ask(flags=(), variables=None, image=STANDIN, image_env=None, files=None):
    done = subprocess.run(
        [sys.executable, "-B", "-c", inspect.getsource(probe)],
        input=json.dumps(
            {"flags": [flag.split() for flag in flags], "variables": variables or {}, "files": files or {}}
        ),
        env={"PYTHONPATH": str(image), **(image_env or {})},
        capture_output=True,
        text=True,
        check=True,
    )
    return "\n".join(refusals(Findings(**json.loads(done.stdout.partition(ANSWER)[2]))))


@pytest.fixture
def fork(tmp_path):
    return shutil.copytree(STANDIN, tmp_path / "fork")


def test_sound_settings_pass():
    flags = ["--max-model-len 2048", "--no-enforce-eager", '--speculative-config {"method":"mtp"}']
    assert ask(flags, {"VLLM_HOST_IP": "10.0.0.1"}) == ""


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--max-num-seq 4", "no flag --max-num-seq. The nearest is --max-num-seqs."),
        ("--gpu-mem 0.9", "no flag --gpu-mem. The nearest is --gpu-memory-utilization."),
        ("--no-seed", "--seed cannot be set to false"),
        ("--dtype float17", "--dtype: invalid choice: 'float17'"),
        ("--seed 1 2", "--seed: unrecognized arguments: 2"),
        ("--seed", "--seed: expected one argument"),
        ("--tool-call-parser hermez", "no choice 'hermez'. The nearest is 'hermes'"),
        ("--enable-auto-tool-choice", "requires --tool-call-parser"),
    ],
)
def test_a_bad_flag_is_named(flag, expected):
    assert expected in ask(["--max-model-len 2048", flag])


def test_everything_wrong_is_said_at_once():
    said = ask(["--mxfp4-layers moe", "--dtype x", "--seed x"], {"VLLM_MXFP4_BACKEND": "marlin"})
    assert all(name in said for name in ("--mxfp4-layers", "--dtype", "--seed", "VLLM_MXFP4_BACKEND"))


def test_a_template_must_be_in_the_image(fork):
    assert "--chat-template: the image has no file fixed.jinja" in ask(files={"chat_template": "fixed.jinja"})
    (fork / "vllm/transformers_utils/chat_templates").mkdir(parents=True)
    (fork / "vllm/transformers_utils/chat_templates/basic.jinja").touch()
    assert ask(files={"chat_template": "basic.jinja", "tool_parser_plugin": __file__}, image=fork) == ""


def test_only_the_users_variables_are_judged():
    assert ask(image_env={"VLLM_VERSION": "26.05"}) == ""


def test_a_variable_that_a_patch_reads_for_itself_passes(fork):
    (fork / "vllm/patch.py").write_text('# VLLM_GONE is no longer read\nBACKEND = os.getenv("VLLM_MXFP4_BACKEND")\n')
    said = ask(variables={"VLLM_MXFP4_BACKEND": "marlin", "VLLM_GONE": "1"}, image=fork)
    assert "variable VLLM_GONE" in said
    assert "variable VLLM_MXFP4_BACKEND" not in said


def test_a_removed_variable_gets_vllms_own_hint(fork):
    with (fork / "vllm/envs.py").open("a") as envs:
        envs.write('removed_environment_variables = {"VLLM_OLD": "Use --new."}\n')
    assert "VLLM_OLD. Use --new." in ask(variables={"VLLM_OLD": "1"}, image=fork)


def test_a_fork_whose_registry_has_moved_is_not_refused(fork):
    for path in fork.glob("vllm/tool_parsers*"):
        path.rename(path.with_name(f"moved_{path.name}"))
    assert ask(["--tool-call-parser anything"], image=fork) == ""
