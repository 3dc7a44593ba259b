# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    """Marks a module or a filter as a step of our roles. The reference leaves those out."""

    DOCUMENTATION = r"""
options: {}
notes:
  - This is a step that the collection's own roles and playbooks call. Use those, and not this step, in your own plays.
"""

    ON_A_HOST = r"""
options:
  name:
    description: The work to do.
    type: str
    required: true
  arguments:
    description: Its arguments. They may hold secrets.
    type: json
    default: "{}"
"""
