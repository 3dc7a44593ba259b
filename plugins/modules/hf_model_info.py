#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: hf_model_info
short_description: Read a model's commit, configuration and size without downloading it
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Gives what M(sparkedge.inference.unified_memory_budget) needs, for the commit that
    M(sparkedge.inference.hf_snapshot) would fetch.
  - It reads the cache first, and asks the Hub only for what is not there. It needs nothing installed on the host.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.hub
attributes:
  check_mode:
    support: full
    details: This module changes nothing.
  diff_mode:
    support: N/A
    details: This module changes nothing.
"""

EXAMPLES = r"""
- name: Look a model up
  sparkedge.inference.hf_model_info:
    repo: HuggingFaceTB/SmolLM2-135M-Instruct
  register: model

- name: See whether it fits
  sparkedge.inference.unified_memory_budget:
    models:
      - name: smol
        model_config: "{{ model.model_config }}"
        checkpoint_gib: "{{ model.checkpoint_gib }}"
        vllm_args: {gpu_memory_utilization: 0.2, max_model_len: 2048}
"""

RETURN = r"""
commit:
  description: The commit that the revision stands for, or V(null) for a model folder.
  returned: success
  type: str
  sample: 12fd25f77366fa6b3b4b768ec3050bf629380bac
model_config:
  description: The contents of C(config.json), or of C(params.json) for a model in Mistral's format alone.
    For an adapter it is C(adapter_config.json), and for a tokenizer empty.
  returned: success
  type: dict
files:
  description: The names of the files that vLLM loads, without the weights.
  returned: success
  type: list
  elements: str
  version_added: 0.2.0
gguf:
  description: The file or shards of O(quant) in order, and then the model's projector if it has one.
  returned: for O(kind=gguf)
  type: list
  elements: str
  version_added: 0.3.0
checkpoint_gib:
  description: The size of the weights that vLLM loads.
  returned: success
  type: float
  sample: 0.250582
download_gib:
  description: How much of the model is not in the cache yet.
  returned: success
  type: float
  sample: 0.253728
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.weights.info import model_info
from ..module_utils._spark.weights.source import ARGUMENT_SPEC


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENT_SPEC,
        required_one_of=[("repo", "path")],
        mutually_exclusive=[("repo", "path")],
        supports_check_mode=True,
    )
    finish(module, lambda: model_info(**module.params))


if __name__ == "__main__":
    main()
