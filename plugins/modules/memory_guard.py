# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: memory_guard
short_description: Install and arm the memory guard, or remove it
version_added: 0.2.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Its settings are the variables of the role C(spark_guard), without their prefix. Bad ones change nothing.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  state: {description: Whether the guard runs., type: str, choices: [present, absent], default: present}
  floor_gib: {description: The floor., type: raw, default: 6}
  meminfo: {description: Where it reads the available memory., type: str, default: /proc/meminfo}
  metrics_dir: {description: The folder for its metrics., type: str}
  webhook_url: {description: Where incidents are posted., type: str}
  guard_unit: {description: The text of the guard's unit., type: str, default: ""}
  report_unit: {description: The text of the unit for metrics and the webhook., type: str, default: ""}
"""

EXAMPLES = r"""
- name: Remove the guard
  sparkedge.inference.memory_guard:
    state: absent
"""

RETURN = r"""
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.guard import install_guard


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "floor_gib": {"type": "raw", "default": 6},
            "meminfo": {"type": "str", "default": "/proc/meminfo"},
            "metrics_dir": {"type": "str"},
            "webhook_url": {"type": "str", "no_log": True},
            "guard_unit": {"type": "str", "default": ""},
            "report_unit": {"type": "str", "default": ""},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: install_guard(module.params, module.check_mode))


if __name__ == "__main__":
    main()
