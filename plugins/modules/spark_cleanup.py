#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_cleanup
short_description: Remove what the collection fetched or made on a Spark
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Weights and images that somebody else put on the host are never removed.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  scope:
    description:
      - V(unused) removes the releases, weights, images and caches that the current, the staged and the last good
        deployment do not need.
      - V(all) stops the engines and removes their firewall table and their images.
    type: str
    choices: [unused, all]
    default: unused
  cache_dir:
    description: The Hugging Face cache that holds the weights.
    type: str
    default: /srv/huggingface/hub
  remove_weights:
    description: With O(scope=all), also remove the weights.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give disk space back
  sparkedge.inference.spark_cleanup:
    scope: unused
"""

RETURN = r"""
removed:
  description: What was removed.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.deploy.cleanup import clean_up


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "scope": {"type": "str", "choices": ["unused", "all"], "default": "unused"},
            "cache_dir": {"type": "str", "default": "/srv/huggingface/hub"},
            "remove_weights": {"type": "bool", "default": False},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: clean_up(**module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
