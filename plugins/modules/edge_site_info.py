#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_site_info
short_description: Report whether the edge serves, and for how long its certificate lasts
version_added: 0.1.0
description:
  - Asks the site that M(sparkedge.inference.edge_site) set up, from the edge itself.
  - Each public name gets one short request, with a key that the edge has stored.
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment: sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: Changes nothing.
"""

EXAMPLES = r"""
- name: Look at the edge
  sparkedge.inference.edge_site_info:
  register: edge
  failed_when: not edge.status.serving
"""

RETURN = r"""
status:
  description: The state of the site.
  returned: success
  type: dict
  contains:
    url:
      description: The base URL for clients, or null while the API is not served.
      type: str
    serving:
      description: Whether nginx has the configured site and certificate on the wire, and every name answers.
      type: bool
    certificate_days:
      description: Whole days until the certificate expires, or null where there is none.
      type: int
    problems:
      description: What needs attention although the site may serve, such as a certificate that is running out.
      type: list
      elements: str
      version_added: 0.2.0
    backends:
      description: The routes that it has, as in C(edge_nginx_backends).
      type: list
      elements: dict
      version_added: 0.2.0
    deployment:
      description: The ID of the deployment that C(site.yml) or C(rollback.yml) last gave it.
      type: str
      version_added: 0.2.0
    keys:
      description: A fingerprint of the clients, with their keys and limits. Edges that agree have the same.
      type: str
      version_added: 0.3.0
    authority:
      description: The ID of the edge's own authority, if it uses one.
      type: str
      version_added: 0.3.0
    lines:
      description: The same in words.
      type: list
      elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.site.layout import Layout
from ..module_utils._edge.status import status
from ..module_utils._shared.module import finish


def main() -> None:
    module = AnsibleModule(argument_spec={}, supports_check_mode=True)
    finish(module, lambda: {"status": status(Layout())})


if __name__ == "__main__":
    main()
