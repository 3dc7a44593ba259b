import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.engines.vllm import VLLM
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.flags import to_argv

CLEAN = {"gpu_memory_utilization": 0.7, "max_model_len": 32768, "enforce_eager": True, "enable_prefix_caching": False}


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN,
        {
            "gpu-memory-utilization": "70%",
            "--max-model-len": "32K",
            "Enforce_Eager": "yes",
            "enable-prefix-caching": "false",
        },
        {
            "gpu_memory_utilization": "0.70",
            "max_model_len": "32,768",
            "enforce_eager": 1,
            "no-enable-prefix-caching": True,
        },
        '{"gpu_memory_utilization": 0.7, "max_model_len": "32K", "enforce_eager": true, "enable_prefix_caching": 0}',
        str(CLEAN),
        "--gpu-memory-utilization=0.7 \\\n  --max-model-len 32768 --enforce-eager --no-enable-prefix-caching",
        ["--gpu-memory-utilization", 0.7, "--max-model-len 32768", "--enforce-eager", "--no-enable-prefix-caching"],
        [{name: value} for name, value in CLEAN.items()],
    ],
)
def test_every_way_of_writing_gives_one_command_line(typed):
    assert to_argv(VLLM.clean_flags(typed, "vllm_args")) == to_argv(CLEAN)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ({"max_model_len": "32k"}, {"max_model_len": 32000}),
        ({"max_model_len": "25.6k"}, {"max_model_len": 25600}),
        ({"max_model_len": "auto"}, {"max_model_len": -1}),
        ({"kv-cache-memory": "8 GiB"}, {"kv_cache_memory_bytes": 8 * 2**30}),
        ("-O3", {"optimization_level": 3}),
        ("-O 1 -O.mode=3", {"optimization_level": 1, "compilation_config": {"mode": 3}}),
        ("-tp 2", {"tensor_parallel_size": 2}),
        ({"kv_cache_dtype": "FP8"}, {"kv_cache_dtype": "fp8"}),
        ({"mamba_cache_mode": "none", "seed": "7"}, {"mamba_cache_mode": "none", "seed": 7}),
        (
            {"tokenizer_revision": "007", "code_revision": "1.10"},
            {"tokenizer_revision": "007", "code_revision": "1.10"},
        ),
        ({"limit_mm_per_prompt": '{"image": 0}'}, {"limit_mm_per_prompt": {"image": 0}}),
        (
            "-sc.method=mtp -sc.num_speculative_tokens 2",
            {"speculative_config": {"method": "mtp", "num_speculative_tokens": 2}},
        ),
        ({"allowed_origins": '["https://a", "https://b"]'}, {"allowed_origins": ["https://a", "https://b"]}),
        ({"response_role": "a $b; `c` 'd'"}, {"response_role": "a $b; `c` 'd'"}),
    ],
)
def test_values(typed, meant):
    assert VLLM.clean_flags(typed, "vllm_args") == meant


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"gpu_memory_utilisation": 0.5}, "Did you mean 'gpu_memory_utilization'"),
        ({"max_model_length": 4096}, "Did you mean 'max_model_len'"),
        ({"gpu_memory": 0.5}, "Did you mean 'gpu_memory_utilization'"),
        ({"max_model_len": 4096, "max-model-len": 8192}, "twice"),
        ({"max_model_len": "lots"}, "whole number"),
        ({"tensor_parallel_size": 0}, "at least 1"),
        ({"enforce_eager": ""}, "true for a switch"),
        ({"--api-key hunter2": None}, r"'api-key\.\.\.', that is not a flag's name"),
        ("--chat-template 'open", "not a whole command line"),
        ("--gpu-memory-utilization-gb 103", "eugr's patched vLLM"),
        ("vllm serve org/name --seed 1", "the entry's `command`"),
        (["vllm", "serve", "org/name"], "the entry's `command`"),
        ("max_model_len=4096", "must be a mapping"),
    ],
)
def test_mistakes_are_named(typed, message):
    with pytest.raises(SparkedgeError, match=message):
        VLLM.clean_flags(typed, "vllm_args")


def test_the_command_line():
    flags = {"b": {"y": 1, "x": "ü"}, "a_a": True, "c": False, "d": None, "e": ["x", 2], "f": "-x", "g": 0.5, "h": []}
    assert to_argv(flags) == [
        "--a-a",
        "--b",
        '{"x":"\\u00fc","y":1}',
        "--no-c",
        "--e",
        "x",
        "2",
        "--f=-x",
        "--g",
        "0.5",
    ]
