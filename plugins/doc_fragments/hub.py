# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  repo:
    description:
      - The model's name on the Hugging Face Hub, or the address of its page.
      - Either this or O(path) is required.
    type: str
  path:
    description: The absolute path of a model folder on the host, in place of O(repo). Nothing is downloaded.
    type: str
  kind:
    description:
      - What the repository is wanted for. Of a V(tokenizer), the weights are left out.
      - With V(gguf), the only weights are those of O(quant), with their shards and a projector.
    type: str
    choices: [model, adapter, tokenizer, gguf]
    default: model
    version_added: 0.2.0
  quant:
    description: For O(kind=gguf), a quantisation or a file's name. By default V(Q4_K_M).
    type: str
    version_added: 0.3.0
  revision:
    description: A branch, a tag or a commit. A branch or tag stays at the commit that the cache first had for it.
    type: str
    default: main
  update:
    description: Ask the Hub which commit O(revision) stands for now.
    type: bool
    default: false
  cache_dir:
    description:
      - The absolute path of a Hugging Face cache, the folder that holds the C(models--*) folders.
      - It may be filled already, and may belong to another user.
    type: str
    default: /srv/huggingface/hub
  token:
    description: A Hugging Face token, for gated and private models. A token that is stored on the host is not used.
    type: str
  endpoint:
    description: The address of a Hub mirror. The default is E(HF_ENDPOINT), or else U(https://huggingface.co).
    type: str
"""
