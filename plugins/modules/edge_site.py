#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: edge_site
short_description: Serve vLLM engines through nginx, with TLS, keys and limits
version_added: 0.1.0
description:
  - Checks the host's other sites and programs, gets a certificate, and changes nginx in a transaction
    that is proved by a real request and otherwise undone.
  - It installs nothing. While a program is missing it changes nothing and returns RV(packages).
  - Most users want the role R(edge_nginx,ansible_collections.sparkedge.inference.edge_nginx_role).
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment: sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
    details: Makes every check, and needs neither back ends nor their key.
  diff_mode:
    support: full
    details: Files that hold keys are named but not shown.
options:
  state:
    description: Whether the site is served.
    type: str
    choices: [present, absent]
    default: present
  settings:
    description:
      - The variables of the role, without their prefix C(edge_nginx_). They are described there.
      - Those that hold secrets go in O(secrets).
    type: dict
    default: {}
  secrets:
    description: >-
      The role's C(engine_key), C(clients), C(certificate_key), C(dns_credentials), C(certbot_config),
      C(server_directives) and C(http_directives).
    type: dict
    default: {}
  router:
    description: The text of the role's C(router.js). Needed for several models, or a key that is limited to some.
    type: str
  keys_only:
    description:
      - Apply C(clients) from O(secrets) to the site as the last full run left it, and ignore every other setting.
      - No model is asked.
    type: bool
    default: false
    version_added: 0.2.0
  shares_keys:
    description: Whether other edges of the same clients run at this moment. Then no key or authority is made,
      and RV(needs_keyrings) says whether one is needed.
    type: bool
    default: false
    version_added: 0.2.0
  keyrings:
    description: The keys that the role has read on each edge, in one order for all.
    type: list
    elements: dict
    default: []
    version_added: 0.2.0
  remove_keys:
    description: With O(state=absent), also delete the clients' keys and the record of the revoked ones.
    type: bool
    default: false
    version_added: 0.3.0
  remove_certificates:
    description: With O(state=absent), also delete
      the edge's own authority, and certbot's certificate unless another site uses it.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Serve one engine
  sparkedge.inference.edge_site:
    settings:
      domain: inference.example.com
      acme_email: ops@example.com
      backends:
        - name: qwen36
          servers: ["192.168.0.50:8000"]
    secrets:
      engine_key: "{{ vault_engine_key }}"

- name: Take the site away
  sparkedge.inference.edge_site:
    state: absent
"""

RETURN = r"""
changes:
  description: What was done, or in check mode what would be.
  returned: when O(state=present)
  type: list
  elements: str
  sample: [configure nginx]
clients:
  description: The names of the clients that were C(added), C(changed) and C(revoked).
  returned: when O(state=present)
  type: dict
  version_added: 0.2.0
needs_keyrings:
  description: Whether nothing was changed because something has to be made. Each edge then runs in its turn,
    with fresh O(keyrings) and without O(shares_keys).
  returned: when O(state=present)
  type: bool
  version_added: 0.2.0
packages:
  description: Debian packages that must be installed before anything is changed.
  returned: when O(state=present)
  type: list
  elements: str
  sample: [nginx, certbot]
summary:
  description: The base C(url), the C(models), the C(key_location), a C(curl) line to paste, and C(notes) for clients.
  returned: when O(state=present)
  type: dict
problems:
  description: Everything that stands in the way, each with its fix.
  returned: when the host is refused
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.converge import converge
from ..module_utils._edge.identity.identity import Identity
from ..module_utils._edge.identity.inheritance import Peers
from ..module_utils._edge.site.layout import Layout
from ..module_utils._edge.site.variables import unknown_keys
from ..module_utils._edge.teardown import teardown
from ..module_utils._shared.module import finish


def run(module: Any) -> dict[str, Any]:
    params, layout = dict(module.params), Layout()
    if params["state"] == "absent":
        return teardown(layout, params["remove_certificates"], module.check_mode, params["remove_keys"])
    # Ansible would blank out every value under `secrets` wherever it occurs, even a client's name or its limit of 1.
    module.params.update(secrets=None, router=None, keyrings=None)
    module.no_log_values.clear()
    public, secrets = params["settings"], params["secrets"]
    for warning in (*unknown_keys(public, "settings", secret=False), *unknown_keys(secrets, "secrets", secret=True)):
        module.warn(warning)
    peers = Peers([Identity.unpack(each) for each in params["keyrings"] if each], run_now=params["shares_keys"])
    values = {**public, **secrets, "router": params["router"]}
    return converge(layout, values, module.check_mode, params["keys_only"], peers, module.no_log_values.update)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
            "settings": {"type": "dict", "default": {}},
            "secrets": {"type": "dict", "default": {}, "no_log": True},
            # No secret, but too long for the system log.
            "router": {"type": "str", "no_log": True},
            "keys_only": {"type": "bool", "default": False},
            "shares_keys": {"type": "bool", "default": False},
            "keyrings": {"type": "list", "elements": "dict", "default": [], "no_log": True},
            "remove_certificates": {"type": "bool", "default": False},
            "remove_keys": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: run(module))


if __name__ == "__main__":
    main()
