#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_keys_info
short_description: Read the client keys that the edge has made, and write hand-over sheets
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
  description: The keys that this edge has C(made), by client, and a random C(seed) for new ones.
  returned: success
  type: dict
sheets:
  description: The text of each sheet, by the client's name.
  returned: success
  type: dict
"""

from dataclasses import asdict
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._coerce import as_list, as_text
from ..module_utils._edge.handover import sheets
from ..module_utils._edge.keys import Keyring
from ..module_utils._edge.layout import Layout, Record
from ..module_utils._module import finish


def run(module: Any) -> dict[str, Any]:
    names = [as_text(name, "edge_nginx_handover") for name in as_list(module.params["handover"], "edge_nginx_handover")]
    return {"keyring": asdict(Keyring.of(Record.live(Layout()))), "sheets": sheets(Layout(), names) if names else {}}


def main() -> None:
    module = AnsibleModule(argument_spec={"handover": {"type": "raw"}}, supports_check_mode=True)
    finish(module, lambda: run(module))


if __name__ == "__main__":
    main()
