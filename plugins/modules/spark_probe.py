#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_probe
short_description: Ask a Spark's engines for an answer from another host
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Sends each model one short request over the intranet, and fails unless it answers.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  address:
    description: The Spark's address.
    type: str
    required: true
  models:
    description: The models, each with C(name), C(port) and C(task), as M(sparkedge.inference.spark_state) gives them.
    type: list
    elements: dict
    required: true
  api_key:
    description: The engine key.
    type: str
    required: true
  timeout:
    description: Seconds for each answer.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Prove the path from the edge
  sparkedge.inference.spark_probe:
    address: 192.168.0.50
    models:
      - {name: qwen36, port: 8000, task: generate}
    api_key: "{{ spark_vllm_api_key }}"
  delegate_to: edge.example.com
"""

RETURN = r"""
answers:
  description: What each model said.
  returned: success
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.proof import prove


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "address": {"type": "str", "required": True},
            "models": {"type": "list", "elements": "dict", "required": True},
            "api_key": {"type": "str", "required": True, "no_log": True},
            "timeout": {"type": "int", "default": 300},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: prove(**module.params))


if __name__ == "__main__":
    main()
