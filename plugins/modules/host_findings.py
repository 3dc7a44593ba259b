# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_findings
short_description: Collect one host's part of a report
version_added: 0.2.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Reads versions, hardware, releases, starts, incidents and the ends of logs. It changes nothing, and works on a fresh
    or a damaged host.
  - Keys are masked. Names and addresses are left for the playbook C(report.yml), which knows all the hosts.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  groups:
    description: The host's inventory groups, of which V(spark) and V(edge) count.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Collect the findings
  sparkedge.inference.host_findings:
    groups: [spark]
"""

RETURN = r"""
findings:
  description: The host's part of the report.
  returned: success
  type: dict
names:
  description: The names by which the host knows itself.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._report.findings import describe_host
from ..module_utils._shared.module import finish


def main() -> None:
    options = {"groups": {"type": "list", "elements": "str", "required": True}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    groups = module.params["groups"]
    finish(module, lambda: describe_host(is_spark="spark" in groups, is_edge="edge" in groups))


if __name__ == "__main__":
    main()
