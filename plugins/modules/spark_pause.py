#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_pause
short_description: Pause a Spark's models, or resume them
version_added: 0.2.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Records which models are paused. The Spark's supervisor then drains and stops their engines, or starts them.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  state:
    description:
      - V(resumed) first checks that the memory is free.
      - V(settled) records nothing, and waits until the supervisor has done what is recorded.
    type: str
    choices: [paused, resumed, settled]
    required: true
  model:
    description: One model. By default, all.
    type: str
  notice:
    description: What clients are told.
    type: str
  expected_gib:
    description: With O(state=settled), the RV(expected_gib) of the pause. The task waits until that much is available.
    type: float
    default: 0
  deadline:
    description: When that wait ends, on the host's monotonic clock. The task passes it from one poll to the next.
    type: float
  wait:
    description: Seconds after which to return with RV(finished=false). By default the task waits and prints progress.
    type: int
"""

EXAMPLES = r"""
- name: Pause every model
  sparkedge.inference.spark_pause:
    state: paused
    notice: Back on Monday.
"""

RETURN = r"""
expected_gib:
  description: The memory that will be available once the paused engines have given theirs back.
  returned: when O(state=paused) and a model is deployed here
  type: float
finished:
  description: False while an engine has yet to stop or start.
  returned: success
  type: bool
progress:
  description: What the supervisor is doing.
  returned: when not finished
  type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.pausing import set_state


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["paused", "resumed", "settled"], "required": True},
            "model": {"type": "str"},
            "notice": {"type": "str"},
            "expected_gib": {"type": "float", "default": 0},
            "deadline": {"type": "float"},
            "wait": {"type": "int"},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: set_state(module.params, module.check_mode))


if __name__ == "__main__":
    main()
