#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: hf_snapshot
short_description: Download and verify a model's weights from the Hugging Face Hub
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Pins a revision to a commit, checks access and disk space, and downloads only the files that vLLM loads.
  - Every file is verified by name, size and checksum, and what is missing or damaged is fetched again.
  - A later run compares sizes and needs no network.
  - The download runs detached from Ansible, so it outlives a lost connection or a cancelled job, and the next run
    rejoins it. The task prints bytes, rate and time left every 20 seconds.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.hub
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  python:
    description: An interpreter on the host that has C(huggingface_hub). The default is the one that runs the module.
    type: path
  include:
    description: Shell patterns for files to fetch beside those that vLLM loads by default.
    type: list
    elements: str
    default: []
  verify:
    description: Hash every file again, and repair the damaged ones.
    type: bool
    default: false
  stall_timeout:
    description: Seconds without data after which a transfer is ended and tried again without Xet.
    type: int
    default: 60
  wait:
    description: Return after this many seconds even if the download goes on. By default the task waits for its end.
    type: int
  rejoin:
    description:
      - The RV(commit) of an unfinished call, to learn how that download ends. Without it a failed one starts again.
      - Only needed with O(wait).
    type: str
requirements:
  - huggingface_hub, in O(python), where something has to be downloaded
notes:
  - The module's own records in the cache, and their owner, do not count as a change.
seealso:
  - module: sparkedge.inference.hf_model_info
"""

EXAMPLES = r"""
- name: Download a model
  sparkedge.inference.hf_snapshot:
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
    cache_dir: /srv/huggingface/hub
    python: /opt/venv/bin/python
  register: weights

- name: Hash a gated model's files and repair them from a mirror
  sparkedge.inference.hf_snapshot:
    repo: meta-llama/Llama-3.1-8B-Instruct
    token: "{{ vault_hf_token }}"
    endpoint: https://hub.example.com
    python: /opt/venv/bin/python
    verify: true
"""

RETURN = r"""
path:
  description: The snapshot's folder. Its files are links, so a container must mount the whole cache.
  returned: success
  type: str
  sample: /srv/huggingface/hub/models--Qwen--Qwen3-8B/snapshots/0123456789abcdef0123456789abcdef01234567
commit:
  description: The pinned commit, or V(null) for a model folder.
  returned: success
  type: str
downloaded:
  description: The files that were missing or damaged.
  returned: success
  type: list
  elements: str
seconds:
  description: The time spent on the transfer and on verification.
  returned: when files were downloaded or hashed
  type: dict
  sample: {transfer: 612.4, verify: 21.7}
finished:
  description: V(false) where O(wait) ran out first.
  returned: success
  type: bool
progress:
  description: Bytes, rate and time left.
  returned: when not finished
  type: str
  sample: "Qwen/Qwen3-8B: downloaded 3.1 GiB of 15.3 GiB, 98.0 MiB/s, 2 min left"
rejoin:
  description: The arguments to add to the next call.
  returned: when not finished
  type: dict
"""

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.model.references import DEFAULT_QUANT, GGUF, gguf_pattern, has_own_weights
from ..module_utils._shared.module import finish
from ..module_utils._spark.weights.snapshot import Options, check_folder, ensure_snapshot
from ..module_utils._spark.weights.source import ARGUMENT_SPEC, local_folder, parse_cache_dir, parse_source

OPTIONS = {
    "python": {"type": "path"},
    "include": {"type": "list", "elements": "str", "default": []},
    "verify": {"type": "bool", "default": False},
    "stall_timeout": {"type": "int", "default": 60},
    "wait": {"type": "int"},
    "rejoin": {"type": "str"},
}


def run(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    folder = local_folder(params["repo"], params["path"])
    with_weights = has_own_weights(params["kind"])
    gguf = [gguf_pattern(params["quant"] or DEFAULT_QUANT)] if params["kind"] == GGUF else []
    if folder:
        return check_folder(folder, gguf, with_weights)
    source = parse_source(params["repo"], params["revision"], params["endpoint"], params["token"])
    given = {name: params[name] for name in ("update", *OPTIONS)}
    given["include"] = [*params["include"], *gguf]
    options = Options(with_weights=with_weights, check_mode=check_mode, **given)
    return ensure_snapshot(source, parse_cache_dir(params["cache_dir"]), options)


def main() -> None:
    module = AnsibleModule(
        argument_spec={**ARGUMENT_SPEC, **OPTIONS},
        required_one_of=[("repo", "path")],
        mutually_exclusive=[("repo", "path")],
        supports_check_mode=True,
    )
    os.umask(0o022)  # an engine may read the weights as another user
    finish(module, lambda: run(module.params, module.check_mode))


if __name__ == "__main__":
    main()
