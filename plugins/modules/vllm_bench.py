#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vllm_bench
short_description: Measure the deployed models with vLLM's own benchmark
version_added: 0.1.0
description:
  - Runs C(vllm bench serve) against each engine that the role
    P(sparkedge.inference.spark_vllm#role) has started on this host, from a second container of the engine's image.
  - A speech model gets recordings of silence from the module itself.
  - The load competes with real clients, and they lower the figures.
  - The result holds no key, host name, address or path.
author:
  - sparkedge.inference maintainers (@sparkedge)
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
    details: It describes the set-up and sends no load.
  diff_mode:
    support: none
options:
  models:
    description: The names of the models to measure. By default, all of this host's.
    type: raw
    default: []
  streams:
    description: The numbers of requests at once, up to 256. Each is one run.
    type: raw
    default: [1, 4, 16]
  rounds:
    description: How many requests each stream sends.
    type: raw
    default: 3
  prompts:
    description:
      - The kinds of prompt for a chat model, from V(random) tokens, requests for V(code) and requests for V(prose).
      - By default a model that speculates gets all three, and any other gets V(random).
    type: raw
    default: []
    version_added: 0.2.0
  prompt_tokens:
    description: The length of a random prompt. It is cut, with O(output_tokens), where the model's context is shorter.
    type: raw
    default: 1024
  output_tokens:
    description: The length of each answer. An answer to text may end sooner, and has 1,920 tokens at most.
    type: raw
    default: 256
  wait:
    description:
      - Return with RV(finished=false) at the first end of a run after this many seconds.
      - When it is left out, the task goes on to the end and prints the progress.
    type: int
  runs:
    description: The runs in RV(rejoin), to go on after them.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Measure one model at the streams of its published figures
  sparkedge.inference.vllm_bench:
    models: [qwen36]
    streams: [1, 10]
  register: measured
"""

RETURN = r"""
report:
  description: A table for each model.
  returned: when finished
  type: str
models:
  description: The figures.
  returned: when finished
  type: list
  elements: dict
  contains:
    name:
      description: The model's name.
      type: str
    setup:
      description: Profile, commit, image, flags, GPU, driver and the published figures.
      type: dict
    runs:
      description:
        - One for each number of C(streams) and kind of C(prompts), with C(tokens_per_second) over all streams, the
          median C(first_token_ms) and the host's C(lowest_available_gib).
        - The tokens are those generated, or for an embedding model or a reranker those read.
        - For a speech model, the figure to read is C(requests_per_second).
        - C(accepted_percent) is the share of a draft's tokens that the model kept, or null where none was drafted.
      type: list
      elements: dict
finished:
  description: Whether every run has ended.
  returned: success
  type: bool
progress:
  description: The last run's figure.
  returned: while runs remain
  type: str
rejoin:
  description: The options to add to the next call.
  returned: while runs remain
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.tools.bench.measure import benchmark


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "models": {"type": "raw", "default": []},
            "streams": {"type": "raw", "default": [1, 4, 16]},
            "rounds": {"type": "raw", "default": 3},
            "prompts": {"type": "raw", "default": []},
            "prompt_tokens": {"type": "raw", "default": 1024, "no_log": False},
            "output_tokens": {"type": "raw", "default": 256, "no_log": False},
            "wait": {"type": "int"},
            "runs": {"type": "list", "elements": "dict", "default": []},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: benchmark(module.params, module.check_mode))


if __name__ == "__main__":
    main()
