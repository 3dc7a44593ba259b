import json

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.files import File
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.folder import inspect_folder
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.selection import select

SHARDS = "model-00000-of-00001.safetensors model-00001-of-00001.safetensors"
CONTENTS = {
    "model.safetensors.index.json": {"weight_map": dict(enumerate(SHARDS.split()))},
    "pytorch_model.bin.index.json": {"weight_map": {"w": "pytorch_model-00001-of-00001.bin"}},
    "modules.json": [{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}, {"path": "3_Normalize"}],
}


def choose(names, include=()):
    return select("acme/tiny", names.split(), lambda name: json.dumps(CONTENTS[name]).encode(), include)


@pytest.mark.parametrize(
    ("wanted", "unwanted"),
    [
        pytest.param(
            f"config.json chat_template.jinja tokenizer.json model.safetensors.index.json {SHARDS}",
            "README.md metal/model.bin original/config.json original/model.safetensors original/run.py",
            id="three copies, as in gpt-oss",
        ),
        pytest.param(
            f"params.json tekken.json tokenizer.model.v3 model.safetensors.index.json {SHARDS}",
            "consolidated.safetensors model.safetensors pytorch_model.bin.index.json pytorch_model-00001-of-00001.bin",
            id="only what the index names",
        ),
        pytest.param("params.json consolidated.safetensors", "consolidated.pth", id="Mistral's format alone"),
        pytest.param(
            "model.safetensors merges.txt",
            "model.fp16.safetensors pytorch_model.bin tf_model.h5 flax_model.msgpack 64.tflite coreml/a/Manifest.json",
            id="other frameworks",
        ),
        pytest.param("pytorch_model.bin spiece.model", "training_args.bin optimizer.pt", id="no safetensors"),
        pytest.param(
            "model.safetensors modules.json 1_Pooling/config.json 2_Dense/config.json 2_Dense/model.safetensors",
            "2_Dense/pytorch_model.bin onnx/model.onnx onnx/config.json openvino/openvino_model.bin",
            id="sentence-transformers",
        ),
        pytest.param(
            "model.safetensors modeling_x.py layers/moe.py qwen.tiktoken additional_chat_templates/tools.jinja",
            "figures/chart.png checkpoint-500/model.safetensors",
            id="remote code and templates",
        ),
    ],
)
def test_only_what_vllm_loads_is_chosen(wanted, unwanted):
    assert choose(f"{wanted} {unwanted}") == sorted(wanted.split())


def test_gguf_needs_include():
    with pytest.raises(SparkedgeError, match=r"by itself. Its files are GGUF, for `engine: llama"):
        choose("q4.gguf q8.gguf")
    assert choose("q4.gguf q8.gguf", ["q4*"]) == ["q4.gguf"]
    with pytest.raises(SparkedgeError, match="no file that matches 'q5"):
        choose("q4.gguf", ["q5*"])


@pytest.mark.parametrize(("name", "checksum"), [("../a", ""), ("/a", ""), ("a/./b", ""), ("a\n", ""), ("a", "../b")])
def test_a_listing_cannot_name_a_path_outside_the_snapshot(name, checksum):
    with pytest.raises(SparkedgeError, match="list of files"):
        File(name, 1, checksum)


def safetensors(size):
    header = json.dumps({"__metadata__": {}, "w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", b"", "is empty"),
        ("model.safetensors", safetensors(64)[:-1], "is cut short"),
        ("model.safetensors", safetensors(64)[:30], "damaged header"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model-00001-of-00002.safetensors", safetensors(1), "lacks model-00002-of-00002"),
        ("model-00002-of-00002.safetensors", safetensors(1), "lacks model-00001-of-00002"),
        ("model.safetensors.index.json", b"{", "is damaged"),
        ("config.json", b"{}", "has no weights"),
    ],
)
def test_a_broken_folder_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(SparkedgeError, match=message):
        inspect_folder(tmp_path)


def test_a_whole_folder_passes(tmp_path):
    for name in SHARDS.split():
        (tmp_path / name).write_bytes(safetensors(64))
    assert inspect_folder(tmp_path) == [File(name, len(safetensors(64))) for name in SHARDS.split()]
