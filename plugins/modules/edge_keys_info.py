#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_keys_info
short_description: Read the edge's identity, and write hand-over sheets
version_added: 0.2.0
description:
  - The result holds keys, so the task needs C(no_log).
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment: [sparkedge.inference.attributes, sparkedge.inference.step]
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: Changes nothing.
options:
  handover:
    description: The clients to write RV(sheets) for, as a list or as names between commas.
    type: raw
  handover_dir:
    description: The folder on the controller to save the sheets in.
    type: str
    version_added: 0.3.0
"""

EXAMPLES = r"""
- name: Write Bob's sheet
  sparkedge.inference.edge_keys_info:
    handover: [bob]
  register: handover
  no_log: true
"""

RETURN = r"""
keyring:
  description: The edge's keys, revocations, authority and counts, packed. Empty where it has no keys.
  returned: without O(handover)
  type: dict
sheets:
  description: The text of each sheet, by the client's name.
  returned: success
  type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.clients.handover import sheets
from ..module_utils._edge.identity.identity import Identity
from ..module_utils._edge.site.layout import Layout
from ..module_utils._shared.coerce import as_list, as_text
from ..module_utils._shared.module import finish


def run(module: Any) -> dict[str, Any]:
    names = [as_text(name, "edge_nginx_handover") for name in as_list(module.params["handover"], "edge_nginx_handover")]
    identity = None if names else Identity.of(Layout())
    return {"keyring": identity.pack() if identity else {}, "sheets": sheets(Layout(), names) if names else {}}


def main() -> None:
    options = {"handover": {"type": "raw"}, "handover_dir": {"type": "str"}}
    module = AnsibleModule(argument_spec=options, supports_check_mode=True)
    finish(module, lambda: run(module))


if __name__ == "__main__":
    main()
