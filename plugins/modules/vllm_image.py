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
  - A chat template or parser plugin that a flag names by file must be in the image, or under a mount.
  - The check runs in a container with no network and 4 GiB of memory, and takes as long as importing vLLM. Its
    findings are kept for each image ID, driver and set of arguments.
author:
  - sparkedge.inference maintainers (@sparkedge)
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: partial
    details:
      - An image that the host lacks is not pulled, so its flags are not checked. Nor are O(mods) applied.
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
  engine:
    description:
      - The engine in the image. For V(llama.cpp) and V(sglang), the flags' names are held against its C(--help). For
        V(other), nothing is checked.
    type: str
    default: vllm
    version_added: 0.3.0
  vllm_args:
    description: The engine's flags, with underscores or dashes.
    type: dict
    default: {}
  env:
    description: The engine's variables. Only those that start with C(VLLM_) are checked.
    type: dict
    default: {}
  mods:
    description:
      - A recipe's scripts, as P(sparkedge.inference.resolve_models#filter) packs them.
      - They run once in a container of O(image), which has Docker's default network and no mount, GPU or secret.
        The result is kept as an image, and the check and RV(id) are that image's.
    type: dict
    version_added: 0.2.0
  mounts:
    description: The engine's own mounts, each with a C(source) that must be on the host, and a C(target).
    type: list
    elements: dict
    default: []
    version_added: 0.2.0
  model_config:
    description:
      - The contents of the model's C(config.json).
      - On a GB10, a quantization that is known to fail on such an image gives a warning.
    type: dict
  gpu:
    description:
      - Attach the GPU to the check, and make one CUDA call. If it fails, but for lack of memory, so does the task.
      - An image whose banner asks for a newer driver gives a warning.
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
content:
  description:
    - What to compare between hosts, since one image has two IDs in Docker's two image stores.
    - It is a digest of the image's layers and of how it runs, or with O(mods) a name for the base and the mods.
  returned: when the host has the image
  type: str
  version_added: 0.2.0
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

from ..module_utils._shared.model.engines.table import as_engine
from ..module_utils._shared.model.entry import Mods, Mount
from ..module_utils._shared.model.wire import Wire, build
from ..module_utils._shared.module import finish
from ..module_utils._spark.image.prepare import prepare_image


def prepare(params: Wire, check_mode: bool) -> Wire:
    options = {
        **params,
        "wait": math.inf if params["wait"] is None else params["wait"],
        "engine": as_engine(params["engine"], "engine"),
        "mods": build(Mods, params["mods"]) if params["mods"] else None,
        "mounts": [build(Mount, mount) for mount in params["mounts"]],
    }
    return {"name": options.pop("name"), **prepare_image(**options, check_mode=check_mode)}


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "image": {"type": "str", "required": True},
            "name": {"type": "str"},
            "engine": {"type": "str", "default": "vllm"},
            "vllm_args": {"type": "dict", "default": {}},
            "env": {"type": "dict", "default": {}},
            "mods": {"type": "dict"},
            "mounts": {"type": "list", "elements": "dict", "default": []},
            "model_config": {"type": "dict"},
            "gpu": {"type": "bool", "default": False},
            "update": {"type": "bool", "default": False},
            "wait": {"type": "int"},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: prepare(module.params, module.check_mode))


if __name__ == "__main__":
    main()
