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
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.site.layout import Layout
from ..module_utils._edge.usage.usage import report
from ..module_utils._shared.module import finish


def main() -> None:
    options = {"first_day": {"type": "raw"}, "last_day": {"type": "raw"}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    finish(module, lambda: report(Layout(), **module.params))


if __name__ == "__main__":
    main()
