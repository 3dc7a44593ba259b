#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_step
short_description: Do a step's work on an edge
version_added: 0.3.0
description:
  - M(sparkedge.inference.step) calls it.
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
  - sparkedge.inference.step.on_a_host
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
"""

EXAMPLES = r"""
- name: Read the edge's keys
  sparkedge.inference.edge_step:
    name: identity
  no_log: true
"""

RETURN = r"""
msg:
  description: The cause and the fix. Each step has further results of its own.
  returned: failure
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge import steps
from ..module_utils._shared.module import STEP_OPTIONS, finish_step


def main() -> None:
    module = AnsibleModule(argument_spec=STEP_OPTIONS, supports_check_mode=True)
    finish_step(module, getattr(steps, module.params["name"]))


if __name__ == "__main__":
    main()
