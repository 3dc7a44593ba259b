#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: vllm_image
short_description: Pull a vLLM image, and have it check the flags that it will be given
version_added: 0.1.0
description:
  - Pulls the image unless the host has it, and returns its ID. The pull outlives a dropped connection, and the next
    run rejoins it.
  - Then asks the image's own argument parser and its own list of variables about O(vllm_args) and O(env). An unknown
    or shortened flag, a bad value, an unknown parser and a variable that nothing reads each fail the task, with the
    nearest valid spelling.
  - The check runs in a container with no network and 4 GiB of memory, and takes as long as importing vLLM. Its
    findings are kept for each image ID and set of arguments.
author:
  - sparkedge.inference maintainers (@sparkedge)
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: partial
    details:
      - An image that the host lacks is not pulled, so its flags are not checked.
      - O(update) is ignored.
  diff_mode:
    support: none
requirements:
  - Docker
options:
  image:
    description: The image's name with a tag or a digest, or its ID.
    type: str
    required: true
  name:
    description: The model that the image is for. It is only returned, so that a loop's results can be told apart.
    type: str
    version_added: 0.2.0
  vllm_args:
    description: Flags of C(vllm serve), with underscores or dashes.
    type: dict
    default: {}
  env:
    description: The engine's variables. Only those that start with C(VLLM_) are checked.
    type: dict
    default: {}
  model_config:
    description:
      - The contents of the model's C(config.json).
      - On a GB10, a quantization that is known to fail on such an image gives a warning.
    type: dict
  gpu:
    description: Attach the GPU to the check, which then also finds an image that needs a newer driver.
    type: bool
    default: false
  update:
    description: Pull the tag again. An image that was built on the host is never replaced.
    type: bool
    default: false
  wait:
    description:
      - Seconds to wait for the pull before returning with RV(finished=false).
      - When it is left out, the task waits to the end and prints the progress.
    type: int
"""

EXAMPLES = r"""
- name: Check a recipe against the image that would run it
  sparkedge.inference.vllm_image:
    image: nvcr.io/nvidia/vllm:26.05.post1-py3
    gpu: true
    vllm_args:
      kv_cache_dtype: fp8
      enable_auto_tool_choice: true
      tool_call_parser: qwen3_coder
  register: engine_image
"""

RETURN = r"""
name:
  description: O(name), as it was given.
  returned: success
  type: str
  version_added: 0.2.0
id:
  description: The image's ID, or V(null) in check mode where it is still to be pulled.
  returned: when finished
  type: str
vllm_version:
  description: The version that the image's vLLM reports, or V(null) like RV(id).
  returned: when finished
  type: str
  sample: 0.21.0
command:
  description: The arguments that stand between the image's entry point and the model's path.
  returned: when finished
  type: list
  elements: str
  sample: [vllm, serve]
finished:
  description: Whether the pull has ended.
  returned: success
  type: bool
progress:
  description: How far the pull has come.
  returned: while the pull goes on
  type: str
"""

import math

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._image.prepare import prepare_image
from ..module_utils._module import finish


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "image": {"type": "str", "required": True},
            "name": {"type": "str"},
            "vllm_args": {"type": "dict", "default": {}},
            "env": {"type": "dict", "default": {}},
            "model_config": {"type": "dict"},
            "gpu": {"type": "bool", "default": False},
            "update": {"type": "bool", "default": False},
            "wait": {"type": "int"},
        },
        supports_check_mode=True,
    )
    options = {**module.params, "wait": math.inf if module.params["wait"] is None else module.params["wait"]}
    name = options.pop("name")
    finish(module, lambda: {"name": name, **prepare_image(**options, check_mode=module.check_mode)})


if __name__ == "__main__":
    main()
