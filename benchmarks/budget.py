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
    ratios: list[float]
    median_error_gib: float
    is_inside_ranges: bool


def ours(case: dict[str, Any]) -> dict[str, Any]:
    from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.budget import budget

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


def request_ratio(case: dict[str, Any], estimate: dict[str, Any]) -> float:
    """The estimate for one request, over what the log implies."""
    return float((estimate["request_gib"] or 0) * case["logged"]["max_concurrency"] / case["logged"]["kv_gib"])


def cache_error(case: dict[str, Any], estimate: dict[str, Any]) -> float | None:
    is_sized = case["gpu"] == "GB10" and case["checkpoint_gib"]
    return estimate["kv_gib"] - case["logged"]["kv_gib"] if is_sized else None


def summarise(who: str, cases: list[dict[str, Any]], estimates: list[dict[str, Any]]) -> Score:
    ratios = list(map(request_ratio, cases, estimates))
    errors = [abs(error) for error in map(cache_error, cases, estimates) if error is not None]
    print(
        f"{who}: {sum(abs(ratio - 1) <= 0.02 for ratio in ratios)} of {len(ratios)} requests within 2%, "
        f"{sum(ratio < 0.98 for ratio in ratios)} too low, from {min(ratios):.2f} to {max(ratios):.2f}; "
        f"median KV error {statistics.median(errors):.1f} GiB"
    )
    ranges = [
        (one["kv_gib_range"], case["logged"]["kv_gib"])
        for case, one in zip(cases, estimates)
        if "kv_gib_range" in one and cache_error(case, one) is not None
    ]
    inside = sum(low <= logged <= high for (low, high), logged in ranges)
    widest = max((high - low for (low, high), _ in ranges), default=0)
    if ranges:
        print(f"{who}: logged KV inside the range for {inside} of {len(ranges)}; widest range {widest:.1f} GiB")
    return Score(ratios, statistics.median(errors), inside == len(ranges) and widest <= 12)


def main() -> int:
    sys.path.insert(0, str(ROOT / "collections"))
    known = compare("kv_logs", "Architectures and versions that the forecast knows")
    recent = compare("new_kv_logs", "Recent models, mostly on forks, where it guesses")
    met = all(abs(ratio - 1) <= 0.02 for ratio in known.ratios) and min(recent.ratios) >= 0.98
    return 0 if met and known.median_error_gib <= 2 and known.is_inside_ranges else 1


def compare(name: str, title: str) -> Score:
    cases = json.loads((CASES / f"{name}.json").read_text())
    own, peer = [ours(case) for case in cases], ask_sparkrun(cases)

    print(f"\n{title}\n{'':32}{'request / logged':>22}{'KV cache - logged, GiB':>26}")
    print(f"{'case':32}{'ours':>11}{'sparkrun':>11}{'ours':>15}{'sparkrun':>11}")
    for case, *pair in zip(cases, own, peer):
        ratios = "".join(f"{request_ratio(case, estimate):11.3f}" for estimate in pair)
        errors = "".join(f"{error:+11.1f}" for one in pair if (error := cache_error(case, one)) is not None)
        print(f"{case['id']:32}{ratios}    {errors}".rstrip())

    print()
    summarise(f"sparkrun {PEER_VERSION}", cases, peer)
    return summarise("ours", cases, own)


if __name__ == "__main__":
    if sys.argv[1:] == ["--as-peer"]:
        json.dump([sparkruns(case) for case in json.load(sys.stdin)], sys.stdout)
    else:
        sys.exit(main())
