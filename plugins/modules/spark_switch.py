#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_switch
short_description: Switch a Spark to its staged deployment, or back
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Drains and stops the old engines, starts the new ones and gates them. If that fails the old ones come back, and the
    task fails with the cause.
  - The switch runs under systemd on the host, and goes on to its end if the connection is lost.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  to:
    description:
      - V(staged) is what M(sparkedge.inference.spark_release) wrote.
      - V(before) undoes a switch, and leaves the host as it was when its releases were staged.
    type: str
    choices: [staged, before]
    default: staged
  history:
    description: The fleet's deployments, for the host to keep.
    type: dict
    version_added: 0.2.0
  is_rollback:
    description: Whether the staged releases are earlier ones, which RV(changes) then describes.
    type: bool
    default: false
    version_added: 0.2.0
  api_key:
    description: With O(to=before), the engine key that the host had.
    type: str
    version_added: 0.2.0
  rejoin:
    description: Request nothing, and wait for the outcome of the switch that was last requested.
    type: bool
    default: false
  wait:
    description: Seconds after which to return with RV(finished=false). By default the task waits and prints progress.
    type: int
"""

EXAMPLES = r"""
- name: Switch to the staged releases
  sparkedge.inference.spark_switch:
    to: staged
"""

RETURN = r"""
models:
  description: The deployment afterwards, as M(sparkedge.inference.spark_state) gives it.
  returned: when finished
  type: list
  elements: dict
changes:
  description: After a rollback, what each model left and what it returned to.
  returned: when finished
  type: list
  elements: str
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
from ..module_utils._spark.deploy.requests import request_switch


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "to": {"type": "str", "choices": ["staged", "before"], "default": "staged"},
            "history": {"type": "dict"},
            "is_rollback": {"type": "bool", "default": False},
            "api_key": {"type": "str", "no_log": True},
            "rejoin": {"type": "bool", "default": False},
            "wait": {"type": "int"},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: request_switch(module.params, module.check_mode))


if __name__ == "__main__":
    main()
