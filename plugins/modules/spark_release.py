#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_release
short_description: Stage the releases that a Spark should switch to
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Writes each model's release folder, the engine key and the host's settings. It starts and stops nothing.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
  - sparkedge.inference.deployment
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  plan:
    description: The result of M(sparkedge.inference.spark_preflight).
    type: dict
    required: true
  forecasts:
    description: The C(models) of M(sparkedge.inference.unified_memory_budget).
    type: list
    elements: dict
    required: true
  images:
    description: The results of M(sparkedge.inference.vllm_image). Those with no C(name) must be in the plan's order.
    type: list
    elements: dict
    required: true
  node_models:
    description: The plan's C(models) for each host that is in a group with this one.
    type: dict
    default: {}
  node_images:
    description: O(images) for each of those hosts.
    type: dict
    default: {}
  routes:
    description: The result of M(sparkedge.inference.spark_route) on each host that may call the engines.
    type: list
    elements: dict
    default: []
  gapless:
    description: Whether a new engine may start beside the old one where both fit.
    type: bool
    default: true
  settings:
    description:
      - The role's variables for time limits, restarts and allowed networks, without their prefix.
      - Also C(floor_gib), C(ssh_port), and as C(replicated) the models that another Spark serves too.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Stage the releases
  sparkedge.inference.spark_release:
    host: "{{ inventory_hostname }}"
    api_key: "{{ spark_vllm_api_key }}"
    plan: "{{ plan }}"
    forecasts: "{{ budget.models }}"
    images: "{{ images.results }}"
    settings: "{{ settings }}"
"""

RETURN = r"""
releases:
  description: The IDs of the staged releases.
  returned: success
  type: list
  elements: str
address:
  description: The address by which other hosts reach the engines.
  returned: success
  type: str
models:
  description: Each staged model's names and ports.
  returned: success
  type: list
  elements: dict
interrupted:
  description: The models whose engine will stop before its successor starts.
  returned: success
  type: list
  elements: str
needs_switch:
  description: Whether the host runs anything other than what is staged.
  returned: success
  type: bool
outlook:
  description: What the switch will do, and whether clients will see a gap.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.options import DEPLOYMENT_OPTIONS
from ..module_utils._spark.deploy.stage import stage


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **DEPLOYMENT_OPTIONS,
            "plan": {"type": "dict", "required": True},
            "forecasts": {"type": "list", "elements": "dict", "required": True},
            "images": {"type": "list", "elements": "dict", "required": True},
            "node_models": {"type": "dict", "default": {}},
            "node_images": {"type": "dict", "default": {}},
            "routes": {"type": "list", "elements": "dict", "default": []},
            "gapless": {"type": "bool", "default": True},
            "settings": {"type": "dict", "required": True},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: stage(module.params, module.check_mode))


if __name__ == "__main__":
    main()
