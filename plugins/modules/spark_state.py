#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_state
short_description: Report what a Spark serves
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Reads the deployment that the role C(spark_vllm) left on the host. It changes nothing, and works on a fresh host.
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  examine:
    description: Also ask each model for an answer, and report damaged files, memory, incidents and hardware faults.
    type: bool
    default: false
  reveal_key:
    description: Also return the engine key. Set C(no_log) on the task.
    type: bool
    default: false
  take_over:
    description: The folder of a hand-made Compose project, whose C(.env) gives the key where we have none.
    type: str
"""

EXAMPLES = r"""
- name: Ask whether the models answer
  sparkedge.inference.spark_state:
    examine: true
  register: spark
"""

RETURN = r"""
models:
  description: The current deployment, in the inventory's order.
  returned: success
  type: list
  elements: dict
  sample:
    - {name: qwen36, state: serving, running: true, port: 8000, ports: [8000, 18000], budget_gib: 85.18, rank: 0}
address:
  description: The address by which the edge reaches this host. V(null) before the first deployment.
  returned: success
  type: str
addresses:
  description: The host's IPv4 addresses with their prefix lengths.
  returned: success
  type: list
  elements: str
pins:
  description: The commit, configuration and size that each deployed C(repo@revision) stands for.
  returned: success
  type: dict
measures:
  description: By model, what its last start took, as M(sparkedge.inference.unified_memory_budget) reads it.
  returned: success
  type: dict
rejected:
  description: Fingerprints of the inventory entries that were rolled back from.
  returned: success
  type: list
  elements: str
history:
  description: The fleet's last C(deployments), the latest first, each with its C(id) and each Spark's releases.
  returned: success
  type: dict
last_good:
  description: The releases that this host ran before its last switch.
  returned: success
  type: list
  elements: str
earlier:
  description: By model, the release before its current one.
  returned: success
  type: dict
edges:
  description: For the role's own steps. The edges that this host remembers, and whether it has an edge's files itself.
  returned: success
  type: dict
gpu:
  description: The GPU's name, driver, memory and clocks. V(null) where no driver answers.
  returned: success
  type: dict
serving:
  description: Whether every model answered.
  returned: when O(examine=true)
  type: bool
lines:
  description: The findings, for a person.
  returned: when O(examine=true)
  type: list
  elements: str
key:
  description: The engine key. Empty where there is none.
  returned: when O(reveal_key=true)
  type: str
running_keys:
  description: The key of each engine, which differs from RV(key) after a switch that was cut off.
  returned: when O(reveal_key=true)
  type: list
  elements: str
releases:
  description: By ID, the stored releases of the last deployments, for a Spark that has lost its own.
  returned: when O(reveal_key=true)
  type: dict
key_digest:
  description: The key's SHA-256.
  returned: success
  type: str
running_digests:
  description: For the role's own steps. The SHA-256 of each engine's key.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.report import examine
from ..module_utils._spark.deploy.survey import survey


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "examine": {"type": "bool", "default": False},
            "reveal_key": {"type": "bool", "default": False},
            "take_over": {"type": "str"},
        },
        supports_check_mode=True,
    )
    describe = examine if module.params["examine"] else survey
    finish(module, lambda: describe(module.params["reveal_key"], module.params["take_over"]))


if __name__ == "__main__":
    main()
