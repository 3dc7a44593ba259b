# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: step
short_description: Take one step of a role or a playbook
version_added: 0.3.0
description:
  - Runs on the controller. A step reads the roles' variables and what earlier steps have found, and calls its host.
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment: [sparkedge.inference.attributes, sparkedge.inference.step]
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  name:
    description: A file and a function in C(plugin_utils/_steps).
    type: str
    required: true
  options:
    description: That function's own arguments.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Check the inventory
  sparkedge.inference.step:
    name: settings.check_inventory
"""

RETURN = r"""
msg:
  description: The cause and the fix. Each step has further results of its own.
  returned: failure
  type: str
"""
