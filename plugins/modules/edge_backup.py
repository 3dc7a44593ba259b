# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_backup
short_description: Write or read the backup of the edges' keys, authority and counts
version_added: 0.3.0
author: [sparkedge.inference maintainers (@sparkedge)]
description:
  - It runs on the controller. What it reads holds keys, so that task needs C(no_log).
extends_documentation_fragment: [sparkedge.inference.attributes, sparkedge.inference.step]
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  file:
    description: The backup. A name with no folder lies in C(sparkedge-private) under the current folder.
    type: str
    required: true
  save:
    description: The variable that holds each host's result of M(sparkedge.inference.edge_keys_info). Without it, read.
    type: str
"""

EXAMPLES = r"""
- name: Write the backup
  sparkedge.inference.edge_backup:
    file: sparkedge-backup.json
    save: identity
  run_once: true
"""

RETURN = r"""
dest:
  description: The file.
  returned: with O(save)
  type: str
keyrings:
  description: Each edge's identity, with that of this host first.
  returned: without O(save)
  type: list
  elements: dict
"""
