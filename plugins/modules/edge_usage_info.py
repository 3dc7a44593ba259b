#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_usage_info
short_description: Report the tokens that each client has used
version_added: 0.2.0
description:
  - Adds what the engines have counted in the last few seconds to the totals on the edge. Days are those of UTC.
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment: sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: Changes nothing.
options:
  first_day:
    description: Such as V(2027-01-01). By default the period has 30 days.
    type: raw
  last_day:
    description: By default, today.
    type: raw
  tallies:
    description: For the role's own steps. The RV(tallies) of other edges, which join this one's in the report.
    type: list
    elements: dict
    default: []
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Ask for January's usage
  sparkedge.inference.edge_usage_info:
    first_day: 2027-01-01
    last_day: 2027-01-31
  register: usage
"""

RETURN = r"""
rows:
  description:
    - One for each C(day), C(client) and C(model), with C(requests), C(prompt_tokens), C(completion_tokens) and
      C(cached_tokens).
  returned: success
  type: list
  elements: dict
table:
  description: The period's sums, as text.
  returned: success
  type: str
csv:
  description: RV(rows) as CSV.
  returned: success
  type: str
page:
  description: An HTML page with a chart.
  returned: success
  type: str
tallies:
  description: For the role's own steps. What each engine process has counted on each day of the period.
  returned: success
  type: list
  elements: dict
  version_added: 0.3.0
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.site.layout import Layout
from ..module_utils._edge.usage.usage import report
from ..module_utils._shared.module import finish


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "first_day": {"type": "raw"},
            "last_day": {"type": "raw"},
            # No secret, but too long for the system log.
            "tallies": {"type": "list", "elements": "dict", "default": [], "no_log": True},
        },
        supports_check_mode=True,
    )
    tallies = module.params.pop("tallies")
    module.no_log_values.clear()
    finish(module, lambda: report(Layout(), module.params["first_day"], module.params["last_day"], tallies))


if __name__ == "__main__":
    main()
