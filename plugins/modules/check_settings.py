# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: check_settings
short_description: Check the inventory's groups and the roles' variables
version_added: 0.2.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Warns of a variable that has a role's prefix and that the role does not read. It runs on the controller.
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
    description: Fail if the group C(spark) is missing, or the group C(edge) is misspelt.
    type: bool
    default: true
  models:
    description: Whether to read C(spark_vllm_models), and check the role's other variables with it.
    type: str
    choices: [ignored, optional, required]
    default: ignored
"""

EXAMPLES = r"""
- name: Check the inventory
  sparkedge.inference.check_settings:
"""

RETURN = r"""
entries:
  description: The models, as P(sparkedge.inference.resolve_models#filter) gives them.
  returned: when they were read
  type: list
  elements: dict
"""
