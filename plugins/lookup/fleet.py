# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: fleet
short_description: Join what the earlier steps of a run found on all hosts
version_added: 0.2.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Each view is a method in C(plugin_utils).
extends_documentation_fragment:
  - sparkedge.inference.step
options:
  _terms:
    description: The names of the views.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Keep the models that the Sparks serve
  ansible.builtin.set_fact:
    spark_vllm_backends: "{{ lookup('sparkedge.inference.fleet', 'found_backends') }}"
"""

RETURN = r"""
_raw:
  description: The views.
  type: list
  elements: raw
"""

import json
from functools import cache
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._shared.errors import SparkedgeError
from ..plugin_utils._output import Refusal
from ..plugin_utils._run import Variables
from ..plugin_utils._views import AllViews


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_: object) -> list[object]:
        @cache
        def own(name: str) -> object:
            return _plain(self._templar.template(variables[name])) if name in variables else None

        @cache
        def of_host(host: str) -> Variables:
            # A play's `hosts` is also read before any play has run, when there are no hostvars.
            theirs = variables["hostvars"][host] if "hostvars" in variables else {}
            return cache(lambda name: _plain(theirs.get(name)))

        try:
            return [getattr(AllViews(own, of_host), view)() for view in terms]
        except SparkedgeError as error:
            message = str(error)
        raise Refusal(message)  # outside the handler, where Ansible would print the message twice


def _plain(value: object) -> object:
    """Without Ansible's own subclasses of dict, list and str."""
    return json.loads(json.dumps(value, default=str))
