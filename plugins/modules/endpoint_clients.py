#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: endpoint_clients
short_description: Find out which clients work with the endpoint, and how to set each up
version_added: 0.1.0
description:
  - Runs on an edge that the role P(sparkedge.inference.edge_nginx#role) has set up.
  - Sends each model short requests, through the public name, in the shapes that the OpenAI SDK, the Anthropic SDK,
    Claude Code, Codex CLI and opencode use. It returns which were answered, the fix for the others, and each client's
    settings.
  - Fails only where a model answers no request at all. No result holds a key.
author:
  - sparkedge.inference maintainers (@sparkedge)
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
    details: It changes nothing, and sends its requests in check mode too.
  diff_mode:
    support: none
options:
  backends:
    description: The role's C(edge_nginx_backends).
    type: raw
    required: true
  secrets:
    description: The role's C(engine_key) and C(clients). Each model is tried with a key that may use it.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Try the clients
  sparkedge.inference.endpoint_clients:
    backends: "{{ edge_nginx_backends }}"
    secrets:
      engine_key: "{{ edge_nginx_engine_key }}"
      clients: "{{ edge_nginx_clients }}"
  register: tried
"""

RETURN = r"""
url:
  description: The endpoint.
  returned: success
  type: str
  sample: https://inference.example.com
report:
  description: The outcomes and the settings, as text to read.
  returned: success
  type: str
models:
  description: The outcomes for each model.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The model's name.
      type: str
    max_model_len:
      description: The context that its engine reports, or V(null).
      type: int
    context_warning:
      description: Why that is too short for a coding agent, or V(null).
      type: str
    clients:
      description:
        - For each client, C(works), its C(settings) as lines, and its C(shapes).
        - Each shape has C(works), and if not, an C(error) and a C(fix).
      type: dict
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.clients.survey import read_edge, survey
from ..module_utils._edge.site.layout import Layout
from ..module_utils._shared.model.wire import Wire
from ..module_utils._shared.module import finish


def run(module: Any) -> Wire:
    values = {**module.params["secrets"], "backends": module.params["backends"]}
    # Ansible would blank out every value under `secrets` in the report, even a model's name in a client's entry.
    module.params.update(secrets=None)
    module.no_log_values.clear()
    record, settings = read_edge(Layout(), values)
    module.no_log_values.update(settings.keys_to_mask)
    return survey(Layout(), record, settings)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "backends": {"type": "raw", "required": True},
            "secrets": {"type": "dict", "required": True, "no_log": True},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: run(module))


if __name__ == "__main__":
    main()
