# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: resolve_models
short_description: Lay model entries over their profiles and check them
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Turns the entries of C(spark_vllm_models), as people type them, into whole descriptions with typed values.
  - An entry's flags and variables override those of its C(profile), C(recipe) or C(command), and V(null) removes one.
  - A recipe is an eugr, sparkrun or NVIDIA file on the controller. Neither it nor a command is given to a shell.
  - Fails on an unknown key, a repeated name, an empty list, and a flag or variable that the role manages.
positional: profile_dirs
options:
  _input:
    description: The model entries, as a list or as its JSON or YAML text.
    type: raw
    required: true
  profile_dirs:
    description: Folders on the controller with more profiles. A profile there replaces a shipped one of the same name.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Show what a profile and an override come to
  ansible.builtin.debug:
    msg: "{{ [{'profile': 'qwen3.6-35b-a3b-nvfp4', 'concurrency': 16}] | sparkedge.inference.resolve_models }}"
"""

RETURN = r"""
_value:
  description:
    - For each entry C(name), C(served_names), C(profile), C(repo), C(path), C(revision), C(image), C(task),
      C(vllm_args), C(env), C(concurrency), C(accept_risk), C(port), C(nodes), C(chat_template), C(extra_files),
      C(vllm_version), C(model_config), C(checkpoint_gib), C(max_utilization) and C(published_speed). What is unset is
      V(null).
    - Also C(mounts), C(security_options) and a recipe's packed C(mods); C(dropped), which lists what a recipe or
      command had that the engine does not get; and C(obstacles), the reasons why the preflight would refuse it.
    - C(engine) is V(vllm), V(llama.cpp), V(sglang) or V(other), and C(vllm_args) has that engine's flags. Also
      C(memory_gib), C(quant) for GGUF weights, and as C(words) the command of an unknown engine.
    - C(adapters) holds the public names of the LoRA adapters, whose sources are in the flag C(lora_modules).
    - With C(is_task_open), the entry names no C(task), and the preflight reads it from the model's files. With
      C(is_size_open), the task also decides the model's size.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.model.wire import Wire
from ..plugin_utils._settings.profiles import read_entries


def _resolve_models(entries: object, profile_dirs: object = None) -> list[Wire]:
    try:
        return [entry.to_wire() for entry in read_entries(entries, profile_dirs)]
    except SparkedgeError as error:
        message = str(error)
    raise AnsibleFilterError(message)  # outside the handler, where Ansible would print the message twice


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"resolve_models": _resolve_models}
