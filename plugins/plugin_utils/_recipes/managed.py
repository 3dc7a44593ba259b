"""The flags and variables of a recipe, less those that the role sets itself."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from ...module_utils._shared.coerce import as_gib
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.flags import GB10_GIB
from .recipe import Recipe
from .shell import UNKNOWN
from .sources import split_quant

_FLAGS = re.compile(
    r"""host|port|uds|root_path|ssl_.+|served_model_name|alias|api_key(_file)?|admin_api_key|hf_token|api_prefix|dist_init_addr|enable_metrics|metrics
    |download_dir|disable_log_stats
    |n|nnodes|r|node_rank|master_(addr|port)|headless|distributed_executor_backend|(engine|worker)_use_ray|ray_.+
    |data_parallel_(address|backend|rank|rpc_port|size_local|start_rank)""",
    re.VERBOSE,
)
_VARIABLES = re.compile(
    r"""HF_.+|HUGGING_?FACE_.+|TRANSFORMERS_(CACHE|OFFLINE)|VLLM_(API_KEY|PORT|USE_MODELSCOPE)|MAX_JOBS
    |LLAMA_(API_KEY|CACHE)|SGLANG_CACHE_DIR
    |XDG_CACHE_HOME|TORCH_HOME|TORCH_EXTENSIONS_DIR|PYTHONPYCACHEPREFIX
    |VLLM_CACHE_ROOT|CUDA_CACHE_PATH|FLASHINFER_WORKSPACE_(BASE|DIR)
    |(B12X_COMPILE|CUTE_DSL|TILELANG|TORCHINDUCTOR|TRITON)_CACHE_DIR
    |VLLM_HOST_IP|HEAD_IP|MASTER_(ADDR|PORT)|NODE_RANK|.+_SOCKET_IFNAME|MN_IF_NAME|UCX_NET_DEVICES|OMPI_MCA_.+
    |NCCL_IB_(DISABLE|GID_INDEX|HCA)|RAY_.+|VLLM_(USE_)?RAY_.+|VLLM_DISTRIBUTED_EXECUTOR_CONFIG""",
    re.VERBOSE,
)
# An engine reads its other variables itself.
_READ_FROM_VARIABLES = ("alias", "hf_file", "hf_repo", "host", "mmproj", "model", "port")


def engine_flags(recipe: Recipe, overridden: Collection[str]) -> dict[str, Any]:
    """Cleaned. The model, its revision and the number of nodes move into the recipe."""
    flags: dict[str, Any] = {}
    file, prefix = None, recipe.engine.flag_variables
    names = [name for name in _READ_FROM_VARIABLES if prefix + name.upper() in recipe.env]
    from_variables = [(name, recipe.env.pop(prefix + name.upper())) for name in names]
    for typed, value in (*from_variables, *recipe.flags):
        name = recipe.engine.spell_out(typed).replace("hf_repo", "model")
        if name == "hf_file":
            file = value
            continue
        if name in ("n", "nnodes") and str(value).isdecimal():
            recipe.min_nodes = max(recipe.min_nodes, int(value))
        if name in ("host", "port") and isinstance(value, list):
            raise SparkedgeError(f"{recipe.where} has a word after {_dashed(name)} that only a shell could fill in.")
        if _FLAGS.fullmatch(name) or (name, value) == ("allowed_media_domains", ""):  # None is allowed by default.
            recipe.dropped.append(_dashed(name))
        elif name == "model" and isinstance(value, str) and UNKNOWN in value:
            recipe.model = value
        elif name in overridden and isinstance(value, str) and UNKNOWN in value:
            continue
        elif any(UNKNOWN in str(word) for word in (value if isinstance(value, list) else [value])):
            raise SparkedgeError(
                f"{recipe.where} leaves {_dashed(name)}, or a word after it, for a shell to fill in. "
                "Write its value there, or in the entry's `vllm_args`."
            )
        elif missing := re.fullmatch(r"\{([\w.-]+)\}", str(value)):
            raise SparkedgeError(f"{recipe.where} uses {missing[0]}, which its `defaults` lack. Add it there.")
        elif name in ("model", "revision"):
            setattr(recipe, name, str(value))
        else:  # To vLLM the last mention counts.
            flags.pop(name.removeprefix("no_") if name.startswith("no_") else f"no_{name}", None)
            flags[name] = value
    if gib := flags.pop("gpu_memory_utilization_gb", None):
        share = round(as_gib(gib, f"{recipe.where}: --gpu-memory-utilization-gb") / GB10_GIB, 3)
        flags["gpu_memory_utilization"] = share
        recipe.dropped.append(f"--gpu-memory-utilization-gb {gib} (now a utilization of {share}, the same on a GB10)")
    if file and recipe.model:
        recipe.model = f"{split_quant(recipe.model)[0]}:{file}"
    return recipe.engine.clean_flags(flags, f"{recipe.where}: vllm_args")


def cache_folders(recipe: Recipe) -> list[str]:
    """Where it has told the engine to keep downloads and compiled kernels."""
    variables = [value for name, value in recipe.env.items() if _VARIABLES.fullmatch(name) and value.startswith("/")]
    return [
        *variables,
        *(str(value) for name, value in recipe.flags if recipe.engine.spell_out(name) == "download_dir"),
    ]


def engine_env(recipe: Recipe) -> dict[str, str]:
    env = {}
    for name, value in recipe.env.items():
        if _VARIABLES.fullmatch(name):
            recipe.dropped.append(name)
        elif UNKNOWN in value or re.fullmatch(r"<.+>", value):
            recipe.dropped.append(f"{name} (its value is left for a shell or a reader to fill in)")
        else:
            env[name] = value
    return env


def _dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"
