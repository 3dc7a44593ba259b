#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_route
short_description: Find the address by which this host reaches a Spark
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Asks the routing table, and sends nothing to the Spark. An address on one of this host's own networks is preferred.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  candidates:
    description: The Spark's IPv4 addresses with their prefix lengths, or its name.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Ask the edge how it reaches the Spark
  sparkedge.inference.spark_route:
    candidates: [192.168.0.50/24, 192.168.100.1/24]
  delegate_to: edge.example.com
"""

RETURN = r"""
address:
  description: The Spark's address.
  returned: success
  type: str
source:
  description: The address from which this host would call it.
  returned: success
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.routes import find_route


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "candidates": {"type": "list", "elements": "str", "required": True},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: find_route(**module.params))


if __name__ == "__main__":
    main()
