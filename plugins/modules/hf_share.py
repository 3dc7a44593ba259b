#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: hf_share
short_description: Let another host download a verified snapshot from this one
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Serves one snapshot to the holder of one token, so that weights come from the Hub once for a whole cluster.
  - The other host passes RV(endpoint) and the token to M(sparkedge.inference.hf_snapshot), which verifies every file
    against the Hub's checksums.
  - The server ends when its last token is withdrawn, or after ten minutes without a request.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  repo:
    description: The model's name on the Hub. Required with O(state=present).
    type: str
  commit:
    description: A commit that M(sparkedge.inference.hf_snapshot) has fetched. Required with O(state=present).
    type: str
  cache_dir:
    description: The absolute path of the cache that holds it.
    type: str
    default: /srv/huggingface/hub
  address:
    description: The one IP address of this host to listen on.
    type: str
    required: true
  port:
    description: The TCP port to listen on.
    type: int
    default: 8791
  token:
    description: At least 20 random characters, made for this copy. Never give a Hugging Face token.
    type: str
    required: true
  state:
    description: Whether the token is granted or withdrawn.
    type: str
    choices: [present, absent]
    default: present
notes:
  - The transfer is plain HTTP. Use an address on a network that you trust.
"""

EXAMPLES = r"""
- name: Offer the weights on the first node
  sparkedge.inference.hf_share:
    repo: Qwen/Qwen3-8B
    commit: "{{ commit }}"
    address: 192.168.100.1
    token: "{{ one_time_token }}"
  delegate_to: spark1
  register: share

- name: Copy them
  sparkedge.inference.hf_snapshot:
    repo: Qwen/Qwen3-8B
    revision: "{{ commit }}"
    endpoint: "{{ share.endpoint }}"
    token: "{{ one_time_token }}"
    python: /opt/venv/bin/python

- name: Withdraw the offer
  sparkedge.inference.hf_share:
    address: 192.168.100.1
    token: "{{ one_time_token }}"
    state: absent
  delegate_to: spark1
"""

RETURN = r"""
endpoint:
  description: The address to download from.
  returned: when O(state=present)
  type: str
  sample: http://192.168.100.1:8791
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.weights.cache import RepoCache
from ..module_utils._spark.weights.share import Share
from ..module_utils._spark.weights.source import DEFAULT_CACHE, parse_cache_dir, parse_source


def run(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    share = Share(params["address"], params["port"], params["token"])
    if params["state"] == "absent":
        return share.close(check_mode)
    source = parse_source(params["repo"], params["commit"])
    return share.open(RepoCache(parse_cache_dir(params["cache_dir"]), source.repo), source.revision, check_mode)


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "repo": {"type": "str"},
            "commit": {"type": "str"},
            "cache_dir": {"type": "str", "default": DEFAULT_CACHE},
            "address": {"type": "str", "required": True},
            "port": {"type": "int", "default": 8791},
            "token": {"type": "str", "required": True, "no_log": True},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        required_if=[("state", "present", ("repo", "commit"))],
        supports_check_mode=True,
    )
    finish(module, lambda: run(module.params, module.check_mode))


if __name__ == "__main__":
    main()
