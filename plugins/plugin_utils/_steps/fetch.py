"""Images and weights. Each step takes one item of what the preflight found missing."""

from __future__ import annotations

from ...module_utils._shared.model.wire import Wire
from ...module_utils._spark.weights.share import PORT
from .._output import poll_seconds
from .._run import PLAN
from .._runs import token_for
from .._task import Task

PYTHON = "/opt/sparkedge/venv/bin/python"


def look_up(task: Task) -> Wire:
    source = task["item"]
    return task.module(
        "hf_model_info",
        **{name: source.get(name) or None for name in ("repo", "path", "kind", "quant", "revision")},
        update=task.flag("spark_vllm_update"),
        cache_dir=task.setting_of(source.get("host", task.host), "spark_vllm_cache_dir"),
        **_hub(task),
    )


def pull(task: Task) -> Wire:
    (model,) = (one for one in task[PLAN]["models"] if one["name"] == task["item"])
    return task.module(
        "vllm_image",
        **{name: model[name] for name in ("name", "engine", "image", "env", "mods", "mounts", "model_config")},
        update=model["update_image"],
        vllm_args=model["engine_args"],
        gpu=task.flag("spark_vllm_gpu"),
        wait=poll_seconds(),
    )


def download(task: Task) -> Wire:
    return _snapshot(task, task["item"]["cache_dir"] or task["spark_vllm_cache_dir"], **_hub(task))


def offer(task: Task) -> Wire:
    item = task["item"]
    cache_dir = task.setting_of(item["peer"]["host"], "spark_vllm_cache_dir")
    where = {"repo": item["repo"], "commit": item["commit"], "cache_dir": cache_dir}
    return task.on_spark("weights.share.share", address=item["peer"]["address"], token=_token(task), **where)


def copy(task: Task) -> Wire:
    endpoint = f"http://{task['item']['peer']['address']}:{PORT}"
    return _snapshot(task, task["spark_vllm_cache_dir"], token=_token(task), endpoint=endpoint)


def withdraw(task: Task) -> Wire:
    return task.on_spark("weights.share.withdraw", address=task["item"]["peer"]["address"], token=_token(task))


def _snapshot(task: Task, cache_dir: str, **source: object) -> Wire:
    item, verify = task["item"], task.flag("spark_vllm_verify_weights")
    what = {"revision": item["commit"], **{name: item[name] for name in ("repo", "kind", "quant", "include")}}
    return task.module(
        "hf_snapshot", **what, **source, cache_dir=cache_dir, verify=verify, python=PYTHON, wait=poll_seconds()
    )


def _hub(task: Task) -> Wire:
    return {"token": task["spark_vllm_hf_token"] or None, "endpoint": task["spark_vllm_hf_endpoint"] or None}


def _token(task: Task) -> str:
    """It opens one snapshot to one host."""
    return token_for(f"{task.host} {task['item']['repo']} {task['item']['commit']}")
