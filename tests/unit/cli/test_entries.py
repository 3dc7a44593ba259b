"""What `up` and `plan` make of a model's name."""

import pytest

from sparkedge_cli.collection import SparkedgeError, profiles, resolve_models
from sparkedge_cli.entries import choose, with_settings


@pytest.mark.parametrize(
    ("typed", "entry"),
    [
        ("gpt-oss-20b", {"profile": "gpt-oss-20b"}),
        ("nvidia/Qwen3.6-35B-A3B-NVFP4", {"profile": "qwen3.6-35b-a3b-nvfp4"}),
        (" https://huggingface.co/qwen/qwen3.6-35b-a3b-fp8/ ", {"profile": "qwen3.6-35b-a3b-fp8-long"}),
        ("hf.co/openai/gpt-oss-20b/tree/v2", {"profile": "gpt-oss-20b", "revision": "v2"}),
        ("ggml-org/gpt-oss-120b-GGUF", {"profile": "gpt-oss-120b-gguf"}),
        ("ggml-org/gpt-oss-120b-GGUF:Q8_0", {"engine": "llama.cpp", "repo": "ggml-org/gpt-oss-120b-GGUF:Q8_0"}),
    ],
)
def test_a_shipped_profile_is_used_where_one_has_the_repository(typed, entry, tmp_path):
    assert choose(typed, tmp_path).entry == entry


@pytest.mark.parametrize(
    ("repo", "tools", "reasoning"),
    [
        ("Qwen/Qwen3.6-9B", "qwen3_xml", "qwen3"),
        ("Qwen/Qwen3-Coder-30B-A3B-Instruct", "qwen3_coder", None),
        ("Qwen/Qwen3-30B-A3B-Instruct-2507", "hermes", None),
        ("Qwen/Qwen3-8B", "hermes", "qwen3"),
        ("Qwen/Qwen3-Embedding-8B", None, None),
        ("zai-org/GLM-4.7-Flash", "glm47", "glm45"),
        ("qwen3-fans/Unheard-Of-7B", None, None),
    ],
)
def test_another_gets_the_default_image_and_its_family_s_parsers(repo, tools, reasoning, tmp_path):
    choice = choose(repo, tmp_path)
    (entry,) = resolve_models([choice.entry], profiles.load_profiles())
    assert [entry.vllm_args.get(f"{kind}_parser") for kind in ("tool_call", "reasoning")] == [tools, reasoning]
    assert entry.kind.calls_tools(entry.vllm_args) == bool(tools)
    assert entry.image.startswith("nvcr.io/nvidia/vllm:") and entry.image in choice.reason
    assert (tools or "no tool parser") in choice.reason


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("./absent.yml", "There is no file"), ("{{ 6 * 7 }}", "as a template"), ("hf.co/datasets/a/b", "under datasets")],
)
def test_what_is_no_model_is_refused(typed, cause, tmp_path):
    with pytest.raises(SparkedgeError, match=cause):
        choose(typed, tmp_path)


def test_settings_keep_the_text_that_was_typed():
    typed = ["concurrency=4", "revision=3.10", "on_demand=true", "vllm_args.a.b={c: 1}", "aliases=[x]", "env.A=b=c"]
    assert with_settings({"vllm_args": {"d": 2}}, typed) == {
        **{"concurrency": 4, "revision": "3.10", "on_demand": True, "aliases": ["x"]},
        **{"vllm_args": {"d": 2, "a.b": {"c": 1}}, "env": {"A": "b=c"}},
    }
