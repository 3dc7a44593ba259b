# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  host:
    description: This host's name in the inventory.
    type: str
    required: true
  api_key:
    description: The engine key.
    type: raw
    required: true
  cache_dir:
    description: The Hugging Face cache that holds the weights.
    type: str
    default: /srv/huggingface/hub
  gpu:
    description: Whether engines get the GPU.
    type: bool
    default: true
  fabrics:
    description: The result of M(sparkedge.inference.spark_fabric) for each host that is in a group.
    type: dict
    default: {}
  allow_tcp:
    description: Whether a group may do without RoCE.
    type: bool
    default: false
"""
