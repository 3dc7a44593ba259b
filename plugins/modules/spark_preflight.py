#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_preflight
short_description: Check that a Spark can take a deployment
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Checks Docker, Compose, the NVIDIA runtime and driver, the disk and the ports, and that the Sparks agree on one key.
  - Gives each model its port, and the commit and image that it is pinned to. It waits for a switch that is under way.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
  - sparkedge.inference.deployment
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  models:
    description: The entries, from P(sparkedge.inference.resolve_models#filter).
    type: list
    elements: dict
    required: true
  peers:
    description: The result of M(sparkedge.inference.spark_state) for every Spark, in order, without its key.
    type: dict
    default: {}
  left_out:
    description: The Sparks and edges that this run does not reach.
    type: list
    elements: str
    default: []
  edges:
    description: The hosts that route requests to the engines. With any, a port changes hands only on request.
    type: list
    elements: str
    default: []
    version_added: 0.2.0
  return_to:
    description: For a rollback, the IDs of the stored releases that take the place of O(models).
    type: list
    elements: str
    version_added: 0.2.0
  model:
    description: With O(return_to), the one model that is rolled back.
    type: str
    version_added: 0.2.0
  api_key_is_new:
    description: Whether O(api_key) was generated in this run.
    type: bool
    default: false
  weights:
    description: The result of M(sparkedge.inference.hf_model_info) for each key in RV(lookups).
    type: dict
    default: {}
  update:
    description: Let go of the pinned commits and images.
    type: bool
    default: false
  verify_weights:
    description: Count all weights as RV(missing), so that they are hashed again.
    type: bool
    default: false
    version_added: 0.2.0
  budget:
    description: With C(reserve_gib) and C(floor_gib), also check the memory budget.
    type: dict
    version_added: 0.2.0
  versions:
    description: For the memory forecast, the version of vLLM that each model's new image has reported.
    type: dict
    default: {}
    version_added: 0.2.0
  take_over:
    description: The folder of a hand-made Compose project that is to make way.
    type: str
  foresee:
    description: Check nothing. Return only the RV(models), RV(running) and RV(vram_gib) to forecast, with RV(notes).
    type: bool
    default: false
    version_added: 0.3.0
  wait:
    description: Seconds after which to return with RV(finished=false). By default the task waits and prints progress.
    type: int
"""

EXAMPLES = r"""
- name: Check the host
  sparkedge.inference.spark_preflight:
    host: "{{ inventory_hostname }}"
    models: "{{ spark_vllm_models | sparkedge.inference.resolve_models }}"
    api_key: "{{ spark_vllm_api_key }}"
  register: plan
"""

RETURN = r"""
models:
  description: This host's entries, each with its port and whatever is pinned.
  returned: when finished
  type: list
  elements: dict
lookups:
  description: The weights that are not pinned. Look them up and call again with O(weights).
  returned: when finished
  type: list
  elements: dict
replicas:
  description: Each model's names and ports.
  returned: when finished
  type: list
  elements: dict
budgets_gib:
  description: What the budgets of the engines that run at once may add up to.
  returned: with RV(forecasts)
  type: float
forecasts:
  description: The memory forecast for each model.
  returned: with O(budget), once no look-up is left
  type: list
  elements: dict
missing:
  description: What has to be fetched before the releases are staged. Empty where there is nothing.
  returned: when finished
  type: dict
running:
  description: The name and budget of each live engine.
  returned: when finished
  type: list
  elements: dict
rejected:
  description: The releases that were rolled back from and that the inventory still asks for.
  returned: when finished
  type: list
  elements: str
notes:
  description: A sentence for each entry that is skipped.
  returned: with O(foresee)
  type: list
  elements: str
takes_over:
  description: The ID of the hand-made container that is to make way, or nothing.
  returned: when finished
  type: str
addresses:
  description: The host's IPv4 addresses with their prefix lengths.
  returned: when finished
  type: list
  elements: str
vram_gib:
  description: The memory of a discrete GPU. V(null) on a Spark.
  returned: when finished
  type: float
finished:
  description: False while a switch is under way.
  returned: success
  type: bool
progress:
  description: What the switch is doing.
  returned: when not finished
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.options import DEPLOYMENT_OPTIONS
from ..module_utils._spark.deploy.preflight import foresee, preflight


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **DEPLOYMENT_OPTIONS,
            "models": {"type": "list", "elements": "dict", "required": True},
            "peers": {"type": "dict", "default": {}},
            "left_out": {"type": "list", "elements": "str", "default": []},
            "edges": {"type": "list", "elements": "str", "default": []},
            "return_to": {"type": "list", "elements": "str"},
            "model": {"type": "str"},
            "api_key_is_new": {"type": "bool", "default": False},
            "weights": {"type": "dict", "default": {}},
            "update": {"type": "bool", "default": False},
            "verify_weights": {"type": "bool", "default": False},
            "budget": {"type": "dict"},
            "versions": {"type": "dict", "default": {}},
            "take_over": {"type": "str"},
            "foresee": {"type": "bool", "default": False},
            "wait": {"type": "int"},
        },
        supports_check_mode=True,
    )
    params = module.params
    finish(module, lambda: foresee(params) if params["foresee"] else preflight(params, module.check_mode))


if __name__ == "__main__":
    main()
