"""The memory forecast beside sparkrun's estimate, on figures that real engines logged."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "unit" / "budget" / "cases"
PEER = ROOT / ".cache" / "bench" / "sparkrun"
PEER_VERSION = "0.4.2"
GB10_GIB = 121.69


class Score(NamedTuple):
    within_2_percent: int
    median_error_gib: float


def ours(case: dict[str, Any]) -> dict[str, Any]:
    from ansible_collections.sparkedge.inference.plugins.module_utils._budget.budget import budget

    model = {key: case[key] for key in ("model_config", "checkpoint_gib", "vllm_version", "vllm_args")}
    host = {"total_gib": case["total_gib"] or GB10_GIB, "enforce": False}
    return dict(budget({"models": [{"name": "model", **model}], **host})["models"][0])


def sparkruns(case: dict[str, Any]) -> dict[str, Any]:
    """Called as sparkrun's own recipes call it, with every architecture field that it reads."""
    from sparkrun.models.kv import arch_fields
    from sparkrun.models.vram import estimate_vram, extract_model_info

    info, flags = extract_model_info(case["model_config"]), case["vllm_args"]
    kv_dtype = flags.get("kv_cache_dtype", "auto")
    estimate = estimate_vram(
        **{key: info.get(key) for key in ("num_layers", "num_kv_heads", "head_dim", "model_type")},
        arch={field.name: field.coerce(info[field.name]) for field in arch_fields() if info.get(field.name)},
        model_vram=case["checkpoint_gib"],
        kv_dtype=None if kv_dtype == "auto" else kv_dtype,
        max_model_len=flags["max_model_len"],
        tensor_parallel=flags.get("tensor_parallel_size", 1),
        gpu_memory_utilization=flags["gpu_memory_utilization"],
        total_gpu_memory_gb=case["total_gib"] or GB10_GIB,
    )
    return {"request_gib": estimate.kv_cache_per_gpu_gb, "kv_gib": estimate.available_kv_gb}


def python_3_12() -> str:
    """A request that uv can meet. pyenv keeps versions that are not selected off the PATH."""
    if shutil.which("pyenv"):
        found = subprocess.run(["pyenv", "whence", "--path", "python3.12"], capture_output=True, text=True, check=False)
        if found.stdout:
            return found.stdout.splitlines()[-1]
    return ">=3.12"


def ask_sparkrun(cases: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """sparkrun needs Python 3.12, so this file runs again in an environment of its own."""
    uv, python = Path(sys.executable).with_name("uv"), PEER / "bin" / "python"
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--no-project", "--python", python_3_12(), PEER], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, f"sparkrun=={PEER_VERSION}"], check=True)
    answer = subprocess.run(
        [python, "-I", __file__, "--as-peer"],
        input=json.dumps(cases),
        env={**os.environ, "SPARKRUN_NO_TELEMETRY": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return list(json.loads(answer.stdout))


def concurrency_ratio(case: dict[str, Any], estimate: dict[str, Any]) -> float:
    """The concurrency that the estimate gives for the logged cache, over the logged concurrency."""
    logged = case["logged"]
    return (
        float(logged["kv_gib"] / estimate["request_gib"] / logged["max_concurrency"]) if estimate["request_gib"] else 0
    )


def cache_error(case: dict[str, Any], estimate: dict[str, Any]) -> float | None:
    is_sized = case["gpu"] == "GB10" and case["checkpoint_gib"]
    return estimate["kv_gib"] - case["logged"]["kv_gib"] if is_sized else None


def score(cases: list[dict[str, Any]], estimates: list[dict[str, Any]]) -> Score:
    errors = [abs(error) for error in map(cache_error, cases, estimates) if error is not None]
    return Score(
        sum(abs(ratio - 1) <= 0.02 for ratio in map(concurrency_ratio, cases, estimates)), statistics.median(errors)
    )


def main() -> int:
    sys.path.insert(0, str(ROOT / "collections"))
    cases = json.loads((CASES / "kv_logs.json").read_text())
    own, peer = [ours(case) for case in cases], ask_sparkrun(cases)

    print(f"{'':32}{'concurrency / logged':>22}{'KV cache - logged, GiB':>26}")
    print(f"{'case':32}{'ours':>11}{'sparkrun':>11}{'ours':>15}{'sparkrun':>11}")
    for case, *pair in zip(cases, own, peer):
        ratios = "".join(f"{concurrency_ratio(case, estimate):11.3f}" for estimate in pair)
        errors = "".join(f"{error:+11.1f}" for one in pair if (error := cache_error(case, one)) is not None)
        print(f"{case['id']:32}{ratios}    {errors}".rstrip())

    mine, theirs = score(cases, own), score(cases, peer)
    ranges = [(one["kv_gib_range"], case) for case, one in zip(cases, own) if cache_error(case, one) is not None]
    inside = sum(low <= case["logged"]["kv_gib"] <= high for (low, high), case in ranges)
    widest = max(high - low for (low, high), _ in ranges)
    print(f"\nWithin 2%: {mine.within_2_percent} of {len(cases)}; sparkrun {PEER_VERSION}: {theirs.within_2_percent}")
    print(
        f"Median KV error: {mine.median_error_gib:.1f} GiB; sparkrun: {theirs.median_error_gib:.1f} GiB "
        f"(ratio {mine.median_error_gib / theirs.median_error_gib:.2f})"
    )
    print(f"Logged KV inside our range: {inside} of {len(ranges)}; widest range {widest:.1f} GiB")
    met = mine.within_2_percent == len(cases) and mine.median_error_gib <= 2 and inside == len(ranges) and widest <= 12
    return 0 if met else 1


if __name__ == "__main__":
    if sys.argv[1:] == ["--as-peer"]:
        json.dump([sparkruns(case) for case in json.load(sys.stdin)], sys.stdout)
    else:
        sys.exit(main())
