"""Public cases, and short ways to ask for a forecast."""

import json
from pathlib import Path

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.budget import budget

GB10_GIB = 121.69


def cases(name):
    return json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text())


CONFIGS = {case["id"]: case["model_config"] for case in cases("kv_logs") + cases("new_kv_logs")}
QWEN = cases("verdicts")[0]["models"][0]
GPT_OSS = cases("verdicts")[2]["models"][0]
LLAMA = {"name": "llama", "model_config": CONFIGS["rtx3090-llama31-8b-refused"], "checkpoint_gib": 14.96}


def varied(model, flags=(), **keys):
    return {**model, **keys, "vllm_args": {**model.get("vllm_args", {}), **dict(flags)}}


def plan(*models, **host):
    """The module's result, for an idle GB10 unless `host` says otherwise."""
    idle = {} if host.keys() & {"meminfo", "vram_gib"} else {"total_gib": GB10_GIB}
    return budget({"models": list(models), "enforce": False, **idle, **host})


def advised(models, result):
    """The models with every change that their plan names."""
    for change in result["changes"]:
        entries = [dict(change.get(model["name"], {})) for model in models]
        models = [varied(model, entry.pop("vllm_args", {}), **entry) for model, entry in zip(models, entries)]
    return models


def meminfo(folder, **gib):
    path = folder / "meminfo"
    path.write_text("".join(f"{name}: {round(size * 2**20)} kB\n" for name, size in gib.items()))
    return str(path)


def logged_model(case):
    return {"name": case["id"], **{k: case[k] for k in ("model_config", "checkpoint_gib", "vllm_version", "vllm_args")}}


def forecast_of(case):
    return plan(logged_model(case), total_gib=case["total_gib"] or GB10_GIB)["models"][0]
