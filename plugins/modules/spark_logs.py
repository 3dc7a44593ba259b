# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_logs
short_description: Read the logs of a Spark's engines
version_added: 0.2.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Finds each model's engine on either of its ports, and masks the key. Of an engine that died it gives the cause.
  - Leaves out the collection's own requests for health, metrics and token counts.
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  model:
    description: A model's name or alias. By default, every model.
    type: str
  lines:
    description: How many of the last lines to read.
    type: raw
    default: 100
  failed:
    description: Read the log of the model's last engine that failed, which is kept when its container goes.
    type: bool
    default: false
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Read one engine's log
  sparkedge.inference.spark_logs:
    model: qwen36
"""

RETURN = r"""
logs:
  description: Each model's log.
  returned: success
  type: dict
report:
  description: All of them, under their models' names.
  returned: success
  type: str
names:
  description: Every name and alias that this Spark knows.
  returned: success
  type: list
until:
  description: The time of the reading, in seconds since 1970.
  returned: success
  type: float
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.logs import read_logs


def main() -> None:
    options = {
        "model": {"type": "str"},
        "lines": {"type": "raw", "default": 100},
        "failed": {"type": "bool", "default": False},
    }
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    finish(module, lambda: read_logs(**module.params))


if __name__ == "__main__":
    main()
