#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: unified_memory_budget
short_description: Forecast whether vLLM models fit a host's memory
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Forecasts the KV cache, the steady state and the start-up peak of each model, and judges them together against
    C(MemTotal) and C(MemAvailable). It changes nothing and needs neither a GPU nor the weights.
  - It knows full attention, sliding windows, MLA, compressed attention, recurrent hybrids, fp8 caches, drafts and
    tensor parallelism. What it does not know it guesses, on the high side, and says so.
  - The verdict is V(refused) where the budgets leave less than three quarters of the default reserve, break
    O(reserve_gib) or the floor, or vLLM is known to refuse.
  - It is V(risky) where the default reserve is touched, a start-up peak crosses the floor, or a refusal would rest on
    a guess. Otherwise it is V(fits).
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: It changes nothing.
options:
  models:
    description:
      - All the models that the host is to run. The results of P(sparkedge.inference.resolve_models#filter) may be
        passed whole; keys that are not named here are ignored.
      - C(name) is required.
      - C(model_config) is the contents of C(config.json), and C(checkpoint_gib) the size of the weights.
        C(path), a model's folder, gives both.
      - C(vllm_args) holds vLLM's flags and C(env) its variables. Without C(gpu_memory_utilization), a pinned KV cache
        or C(concurrency), vLLM's own default utilization is judged.
      - C(concurrency) is a number of full-length requests, from which the utilization and the KV size are derived.
      - C(vllm_version) selects vLLM's defaults and arithmetic. Where it is unknown, they are guessed.
      - C(nodes) lists the hosts of a model that spans several. All figures are for one rank. If it is given, even
        empty, a Spark's ranks may not outnumber them.
      - C(draft_config) and C(draft_gib) are the C(config.json) and the size of a separate draft model.
      - C(engine) is V(vllm) by default. Any other has no forecast, and its budget is its C(memory_gib).
      - C(adapters_gib) is the size of all its LoRA adapters.
      - C(measured) holds figures of an earlier good start of this model and image on this host, which replace the
        estimates. Its keys, all optional, are C(weights_gib), C(kv_gib), C(max_concurrency), C(available_before_gib),
        C(lowest_available_gib) and C(vllm_args), the flags of that start. It never changes a derived flag.
      - C(max_utilization) is the share of a Spark above which the model is V(risky).
      - With any C(obstacles), the model is V(refused).
      - C(accept_risk) lets the model pass with the verdict V(risky).
    type: list
    elements: dict
    required: true
  enforce:
    description: Fail on V(refused), and on a risk that is not accepted. V(false) only reports.
    type: bool
    default: true
  meminfo:
    description: The kernel's memory figures. A copy from another host plans for that host.
    type: path
    default: /proc/meminfo
  total_gib:
    description: Plan for an idle host with this C(MemTotal), and do not read O(meminfo).
    type: raw
  vram_gib:
    description: The memory of one discrete GPU, which is then the pool. The reserve and the floor do not apply to it.
    type: raw
  device:
    description: Where vLLM computes.
    type: str
    choices: [cpu, gpu]
    default: gpu
  reserve_gib:
    description:
      - What the budgets must leave of C(MemTotal). By default 20 GiB or a quarter, whichever is less.
      - A reserve that you set is never touched. A quarter of the default one may be, as an accepted risk.
    type: raw
  floor_gib:
    description: The C(MemAvailable) at which the guard ends an engine.
    type: raw
    default: 6
  running:
    description: Live engines that these models replace or keep, each with its C(budget_gib), which counts as available.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Stop unless the model fits
  sparkedge.inference.unified_memory_budget:
    models:
      - name: qwen36
        path: /srv/models/Qwen3.6-35B-A3B-FP8
        vllm_version: 0.21.0
        vllm_args: {gpu_memory_utilization: 0.70, max_model_len: 32768}

- name: Derive the flags for 16 users, with no Spark at hand
  sparkedge.inference.unified_memory_budget:
    models:
      - name: qwen36
        model_config: "{{ lookup('ansible.builtin.file', 'config.json') | from_json }}"
        checkpoint_gib: 34.89
        concurrency: 16
        vllm_args: {max_model_len: 32K, kv_cache_dtype: fp8}
    total_gib: 121.7
    enforce: false
  register: budget
"""

RETURN = r"""
verdict:
  description: V(fits), V(risky) or V(refused). An accepted risk is still V(risky).
  returned: unless an argument is wrong
  type: str
reasons:
  description: Each problem with its numbers and the smallest change that mends it, then whatever was counted high.
  returned: unless an argument is wrong
  type: list
  elements: str
changes:
  description:
    - The changes that the reasons name, to be applied in order, each as settings by model name.
    - V(null) removes a flag.
  returned: unless an argument is wrong
  type: list
  elements: dict
  sample: [{qwen36: {vllm_args: {gpu_memory_utilization: 0.83}}}]
host_left_gib:
  description: The pool's size less all the budgets.
  returned: unless an argument is wrong
  type: float
pool:
  description: The memory figures, the reserve and the floor that the verdict rests on.
  returned: unless an argument is wrong
  type: dict
report:
  description: The result as a table and a bar of the pool, for a person to read.
  returned: unless an argument is wrong
  type: str
models:
  description: The forecast for each model, on one rank.
  returned: unless an argument is wrong
  type: list
  elements: dict
  contains:
    name:
      description: The model's name.
      type: str
    verdict:
      description: The verdict from this model's own problems and those of the sum.
      type: str
    max_model_len:
      description: The context that the forecast is for.
      type: int
    request_gib:
      description: The KV cache that one request of that length takes. It is 0 for an encoder.
      type: float
    kv_gib:
      description: The likely size of the KV cache.
      type: float
    kv_gib_range:
      description: Its lowest and highest plausible size.
      type: list
      elements: float
    max_concurrency:
      description: How many full-length requests the KV cache holds.
      type: float
    weights_gib:
      description: The resident weights.
      type: float
    budget_gib:
      description: The utilization's share of the pool, or what a pinned KV cache brings the engine to, if that is more.
      type: float
    peak_gib:
      description: The most that the engine may hold during its start, with all its compilers and a large picture.
      type: float
    max_jobs:
      description: The C(MAX_JOBS) with which kernel compilers stay within the headroom.
      type: int
    gapless:
      description: Whether the model can start while all of O(running) goes on serving.
      type: bool
    vllm_args:
      description: The flags to start with. They do not depend on other models, on free memory or on a measure.
      type: dict
    notes:
      description: What was counted high because it is unknown, and whether the KV cache is tight.
      type: list
      elements: str
    basis:
      description: V(guessed) if any figure is a guess, else V(measured) if any was measured, else V(computed).
      type: str
    measured:
      description: The figures that come from an earlier start.
      type: list
      elements: str
      sample: [weights, request size, KV cache, peak]
    guessed:
      description: What had to be guessed.
      type: list
      elements: str
      sample: [request size, version of vLLM]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.budget.budget import budget
from ..module_utils._shared.coerce import as_text
from ..module_utils._shared.model.wire import Wire
from ..module_utils._shared.module import finish
from ..module_utils._spark.weights.info import model_info


def with_its_folder(model: Wire) -> Wire:
    given = {key: value for key, value in model.items() if value not in (None, "")}
    if "path" not in given or {"model_config", "checkpoint_gib"} <= given.keys() or given.get("enabled") is False:
        return given
    return {**model_info(path=as_text(given["path"], "A model's path")), **given}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "models": {"type": "list", "elements": "dict", "required": True},
            "enforce": {"type": "bool", "default": True},
            "meminfo": {"type": "path", "default": "/proc/meminfo"},
            "total_gib": {"type": "raw"},
            "vram_gib": {"type": "raw"},
            "device": {"type": "str", "choices": ["cpu", "gpu"], "default": "gpu"},
            "reserve_gib": {"type": "raw"},
            "floor_gib": {"type": "raw", "default": 6},
            "running": {"type": "list", "elements": "dict", "default": []},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: budget({**module.params, "models": map(with_its_folder, module.params["models"])}))


if __name__ == "__main__":
    main()
