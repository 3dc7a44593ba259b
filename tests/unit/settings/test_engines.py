"""Entries for engines other than vLLM, from the inventory to the plan."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.parts import sources_of
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import read_entries
from tests.unit.budget.support import advised, plan

GGUF = {"name": "small", "repo": "org/name-GGUF:Q4_K_M", "memory_gib": 30}
FLAGS = {"ctx_size": 32768, "n_gpu_layers": 99, "flash_attn": "on", "mmap": False, "jinja": True}
IMAGE = "ghcr.io/ggml-org/llama.cpp:server-cuda13"
OTHER = {"name": "new", "engine": "other", "image": "engine:1", "memory_gib": 70}


def one(entry):
    return read_entries([entry])[0]


def sized(entry, checkpoint_gib=20, **keys):
    return {**one(entry).to_wire(), "checkpoint_gib": checkpoint_gib, **keys}


@pytest.mark.parametrize(
    "entry",
    [
        {**GGUF, "engine": "llama.cpp", "engine_args": FLAGS},
        {**GGUF, "engine": "Llama CPP", "engine_args": "-c 32K -ngl 99 -fa --no-mmap --jinja"},
        {**GGUF, "engine_args": {"c": "32768", "gpu-layers": 99, "flash_attn": True, "no_mmap": "yes", "jinja": "on"}},
        {**GGUF, "repo": "https://huggingface.co/org/name-GGUF:Q4_K_M", "vllm_args": {**FLAGS, "mlock": False}},
        {**GGUF, "repo": "org/name-GGUF", "engine": "llama-cpp", "engine_args": FLAGS},
        {"command": "./build/bin/llama-server -hf org/name-GGUF:Q4_K_M -c 32768 -ngl 99 -fa on --no-mmap --jinja -a x"},
        {
            "command": f"docker run --gpus all -v ~/.cache:/root/.cache -e LLAMA_ARG_HF_REPO=org/name-GGUF {IMAGE} "
            "--ctx-size=32768 --n-gpu-layers 99 --flash-attn on --no-mmap --jinja --host 0.0.0.0 --api-key hunter2"
        },
    ],
)
def test_llama_cpp_as_people_write_it(entry):
    found = one(entry)
    assert (found.engine, found.repo, found.quant, found.image) == ("llama.cpp", "org/name-GGUF", "Q4_K_M", IMAGE)
    assert (found.vllm_args, found.env) == (FLAGS, {})


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"repo": "org/m:UD-Q4_K_XL@v2"}, ("org/m", None, "v2", "UD-Q4_K_XL")),
        ({"repo": "https://huggingface.co/org/m/blob/v2/Q8/m-Q8_0.gguf"}, ("org/m", None, "v2", "Q8/m-Q8_0.gguf")),
        ({"repo": "org/m/m-Q8_0.gguf"}, ("org/m", None, "main", "m-Q8_0.gguf")),
        ({"path": "/srv/models/m-Q8_0.gguf"}, (None, "/srv/models", "main", "m-Q8_0.gguf")),
        ({"command": "llama-server -hf org/m -hff m.gguf"}, ("org/m", None, "main", "m.gguf")),
    ],
)
def test_a_gguf_file_is_named_in_any_usual_way(keys, expected):
    found = one({"name": "m", **keys})
    assert (found.engine, found.repo, found.path, found.revision, found.quant) == ("llama.cpp", *expected)


@pytest.mark.parametrize("start", ["python3 -m sglang.launch_server --model-path", "sglang serve --model"])
def test_sglang_shows_in_its_command_and_its_draft_is_pinned(start):
    draft = "--speculative-draft-model-path org/draft --speculative-draft-model-revision v1"
    found = one({"command": f"{start} org/m --tp 1 --mem-fraction-static 0.5 {draft} --port 30000"})
    assert (found.engine, found.repo, found.vllm_args["tp_size"]) == ("sglang", "org/m", 1)
    assert [source.key for source in sources_of(found)] == ["org/draft@v1"]


def test_a_compose_file_may_hold_any_engine(tmp_path):
    (tmp_path / "compose.yml").write_text(
        "services:\n  web: {image: open-webui, environment: [URL=http://llama-server:8080]}\n"
        f"  model:\n    image: {IMAGE}\n"
        f"    environment: {{LLAMA_ARG_HF_REPO: 'org/m:Q8_0', LLAMA_ARG_CTX_SIZE: 4096}}\n"
    )
    found = one({"recipe": str(tmp_path / "compose.yml")})
    assert (found.engine, found.quant, found.env) == ("llama.cpp", "Q8_0", {"LLAMA_ARG_CTX_SIZE": "4096"})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({**GGUF, "engine": "tensorfold"}, "`other` takes any container"),
        ({**GGUF, "engine": "vllm", "memory_gib": None}, "engine: llama.cpp"),
        ({**GGUF, "nodes": ["a", "b"]}, "`nodes`, which only vLLM"),
        ({**GGUF, "adapters": ["org/lora"]}, "`adapters`, which only vLLM"),
        ({**GGUF, "concurrency": 4}, "`concurrency`, which only vLLM"),
        ({**GGUF, "engine_args": {"api_key": "hunter2"}}, "spark_vllm_api_key"),
        ({**GGUF, "engine_args": {"tools": "all"}}, "run commands"),
        ({**GGUF, "engine_args": {"c": 1}, "vllm_args": {"c": 2}}, "Keep one"),
        ({"repo": "org/m", "image": "vllm:1", "memory_gib": 30}, "Size vLLM with"),
        ({"profile": "gpt-oss-20b", "engine": "sglang"}, "is for vLLM"),
        ({**OTHER, "command": "serve"}, "where to listen"),
        ({**OTHER, "command": "serve --port {port} --api-key hunter2"}, "spark_vllm_api_key"),
        ({**OTHER, "command": "serve --port {port}", "image": None}, "no `image`"),
    ],
)
def test_what_an_engine_cannot_do_is_refused_by_name(entry, message):
    with pytest.raises(SparkedgeError) as refusal:
        one(entry)
    assert message in str(refusal.value) and "hunter2" not in str(refusal.value)


def test_an_unknown_engine_needs_weights_only_where_its_command_names_them():
    assert one({**OTHER, "command": "serve --port {port}"}).obstacles == []
    assert "Give it a `repo`" in one({**OTHER, "command": "serve {model} --port {port}"}).obstacles[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"memory_gib": None}, "give the entry `memory_gib`"),
        ({"memory_gib": 19}, "weights alone take 20.0 GiB"),
        ({"memory_gib": 110}, "reserve"),
        ({"engine": "sglang", "repo": "org/m", "engine_args": {"mem_fraction_static": 0.5}}, "claim 60.8 GiB"),
    ],
)
def test_a_budget_that_cannot_be_right_is_refused(keys, message):
    result = plan(sized({**GGUF, **keys}))
    assert result["verdict"] == "refused" and message in result["reasons"][0]


def test_the_flags_hold_an_engine_to_its_budget_and_give_its_context():
    (llama,) = plan(sized({**GGUF, "engine_args": "-c 8192 -np 2"}))["models"]
    assert (llama["budget_gib"], llama["max_model_len"], llama["vllm_args"]["cache_ram"]) == (30, 4096, 0)
    (sglang,) = plan(sized({**GGUF, "engine": "sglang", "repo": "org/m", "memory_gib": 61}))["models"]
    assert sglang["vllm_args"] == {"mem_fraction_static": 0.32}


@pytest.mark.parametrize(("lowest", "budget", "verdict"), [(84.5, 30, "fits"), (45, 70, "refused")])
def test_a_start_that_took_more_than_declared_counts_against_its_neighbours(lowest, budget, verdict):
    small = sized(GGUF, measured={"available_before_gib": 115, "lowest_available_gib": lowest})
    result = plan(small, sized({**GGUF, "name": "second", "memory_gib": 40}))
    assert (result["models"][0]["budget_gib"], result["verdict"]) == (budget, verdict)
    assert ("took 70.0 GiB" in result["report"]) == (budget == 70)


def test_vllm_is_advised_to_make_room_beside_a_declared_budget():
    models = [one({"profile": "qwen3.6-35b-a3b-fp8"}).to_wire(), sized(GGUF)]
    assert plan(*advised(models, plan(*models)))["verdict"] == "fits" != plan(*models)["verdict"]
