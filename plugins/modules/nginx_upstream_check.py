#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: nginx_upstream_check
short_description: Find upstream names that an nginx configuration defines twice
version_added: 0.1.0
description:
  - Reads a configuration by nginx's own rules for words, includes, wildcards and links, and names every definition
    of each duplicated upstream. C(nginx -t) stops at the first duplicate and names only its second definition.
  - Names are compared without regard to letter case, and C(http) and C(stream) each have their own.
  - Changes nothing and does not need nginx to be installed.
author:
  - sparkedge.inference maintainers (@sparkedge)
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: This module changes nothing.
options:
  config:
    description: The main configuration file. Relative includes start at its folder.
    type: path
    default: /etc/nginx/nginx.conf
  enforce:
    description:
      - Fail if there is a duplicate or O(config) cannot be read, and warn of other RV(problems).
      - With V(false), only report them.
    type: bool
    default: true
  files:
    description:
      - Files that are about to be written. The configuration is judged as if they were there.
      - For a link that is about to be made, give the link's path and the content of its target.
    type: list
    elements: dict
    default: []
    suboptions:
      path:
        description: Where the file will be.
        type: path
        required: true
      content:
        description: What it will hold. It is kept out of logs.
        type: str
        required: true
  absent:
    description: Files and links that are about to be removed.
    type: list
    elements: path
    default: []
notes:
  - Whatever O(enforce) says, the module fails on an include cycle, a named pipe, a file over 32 MiB, and a
    configuration of more than 128 MiB, five million words or 200 levels.
  - A file over 1 MiB that is included inside C(map), C(geo) or C(types) is not read, since it can define nothing.
  - The module does not know every directive. Run C(nginx -t) as well before a reload.
"""

EXAMPLES = r"""
- name: Stop if an upstream is defined twice
  sparkedge.inference.nginx_upstream_check:

- name: Ask whether a new site would clash once the placeholder is disabled
  sparkedge.inference.nginx_upstream_check:
    files:
      - path: /etc/nginx/sites-enabled/inference
        content: |
          upstream vllm_backend { server 192.0.2.10:8000; }
    absent:
      - /etc/nginx/sites-enabled/placeholder
    enforce: false
  register: upstreams
"""

RETURN = r"""
duplicates:
  description: The names that are defined more than once, sorted.
  returned: unless the configuration is refused
  type: list
  elements: dict
  contains:
    name:
      description: The name, in lower case.
      type: str
      sample: vllm_backend
    context:
      description: V(http) or V(stream).
      type: str
      sample: http
    definitions:
      description: Every definition, in the order in which nginx reads them. A file included twice appears twice.
      type: list
      elements: dict
      contains:
        file:
          description: The file as nginx names it.
          type: str
          sample: /etc/nginx/sites-enabled/placeholder
        line:
          description: The line of the word C(upstream).
          type: int
          sample: 1
        real_file:
          description: The file with links followed.
          type: str
          sample: /etc/nginx/sites-available/placeholder
        link:
          description:
            - The link that enables the definition, which a wildcard matched, or null.
            - For a definition in a snippet, this is the link to the site that includes the snippet.
          type: str
          sample: /etc/nginx/sites-enabled/placeholder
        included_from:
          description: The file and line of the C(include), or null in the main file.
          type: str
          sample: /etc/nginx/nginx.conf:60
problems:
  description: What else would stop nginx, such as a dangling link or a missing brace. The scan goes on past them.
  returned: unless the configuration is refused
  type: list
  elements: str
  sample: ['/etc/nginx/conf.d/old.conf:7: unexpected end of file, expecting "}"']
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._edge.reader.upstreams import check
from ..module_utils._shared.module import finish


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "config": {"type": "path", "default": "/etc/nginx/nginx.conf"},
            "enforce": {"type": "bool", "default": True},
            "files": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {
                    "path": {"type": "path", "required": True},
                    "content": {"type": "str", "required": True, "no_log": True},
                },
            },
            "absent": {"type": "list", "elements": "path", "default": []},
        },
        supports_check_mode=True,
    )
    params = module.params
    overlay = {**dict.fromkeys(params["absent"]), **{file["path"]: file["content"] for file in params["files"]}}
    finish(module, lambda: check(Path(params["config"]), overlay, params["enforce"]))


if __name__ == "__main__":
    main()
