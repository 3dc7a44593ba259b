"""The benchmark of each Spark's models, and the one file with all their figures."""

from __future__ import annotations

import json

from ...module_utils._shared.model.wire import Wire
from .._files import from_here, publish
from .._output import show, stats
from .._run import RESULT
from .._task import Task

OPTIONS = ("models", "streams", "rounds", "prompts", "prompt_tokens", "output_tokens")


def measure(task: Task) -> Wire:
    options = {name: task[f"spark_vllm_bench_{name}"] for name in OPTIONS}
    result = task.on_spark("tools.bench.measure.benchmark", params=options)
    show(result["report"] or f"{task.host} follows another host, which has the figures.")
    return result


def save(task: Task) -> Wire:
    figures = {"format": 1, "models": [model for result in task.results(RESULT).values() for model in result["models"]]}
    file = from_here(task["spark_vllm_bench_file"])
    if not task.is_dry:
        publish(file, json.dumps(figures, indent=4, sort_keys=True) + "\n", "spark_vllm_bench_file")
    show(f"The figures are in {file}, which holds no secret. Send it to us to confirm a profile.")
    return {"changed": True, **stats(sparkedge_bench=figures)}
