"""A Llama model as a repository of GGUF files, laid out like those on the Hub. None is on offer to the lab."""

from __future__ import annotations

import json
from pathlib import Path

import gguf
import numpy as np

Types = gguf.GGMLQuantizationType
# The second is in shards, in a folder of its own.
_FILES = {"SmolLM2-Q8_0.gguf": (Types.Q8_0, 0), "F16/SmolLM2-F16.gguf": (Types.F16, 150)}


def write_repository(model: Path, folder: Path) -> None:
    config, tensors = json.loads((model / "config.json").read_text()), _read_tensors(model / "model.safetensors")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, (kind, tensors_per_shard) in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        writer = gguf.GGUFWriter(folder / name, "llama", split_max_tensors=tensors_per_shard)
        _describe(writer, config)
        _add_tokenizer(writer, model)
        for key, tensor in tensors.items():
            heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
            if count := heads.get(key.split(".")[-2]):  # llama.cpp rotates neighbours, and Transformers halves.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
            stored = kind if tensor.ndim > 1 else Types.F32
            own_name = str(names.get_name(key, try_suffixes=(".weight",)))
            writer.add_tensor(own_name, gguf.quantize(tensor, stored), raw_dtype=stored)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def _read_tensors(file: Path) -> dict[str, np.ndarray]:
    """From bfloat16, which is the upper half of a float32."""
    content = file.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = {name: one for name, one in json.loads(content[8:start]).items() if name != "__metadata__"}
    tensors = {}
    for name, one in header.items():
        first, last = (start + offset for offset in one["data_offsets"])
        halves = np.frombuffer(content[first:last], np.uint16)
        tensors[name] = (halves.astype(np.uint32) << 16).view(np.float32).reshape(one["shape"])
    return tensors


def _describe(writer: gguf.GGUFWriter, config: dict[str, int]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, model: Path) -> None:
    tokenizer = json.loads((model / "tokenizer.json").read_text())
    ids, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens])
    gguf.SpecialVocab(model, load_merges=True).add_to_gguf(writer, quiet=True)
