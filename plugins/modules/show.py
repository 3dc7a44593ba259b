#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: show
short_description: Print text exactly as it is
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - M(ansible.builtin.debug) wraps, quotes and escapes its message, which breaks a table or a line to paste.
  - It runs on the controller.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  text:
    description: What to print.
    type: str
    required: true
  stats:
    description: Values for AWX to keep, as M(ansible.builtin.set_stats) takes them.
    type: dict
    version_added: 0.2.0
  error:
    description: Unless it is empty, the task prints nothing and fails with this message.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Show a line to paste
  sparkedge.inference.show:
    text: "{{ edge_nginx_summary.curl }}"
"""

RETURN = r"""
text:
  description: What was printed.
  returned: success
  type: str
"""
