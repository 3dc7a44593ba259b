# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: profile_verdicts
short_description: Forecast each model profile for one host
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Judges each profile as the only model of a host, from the geometry in the profile and with no network.
positional: profile_dirs
options:
  _input:
    description: The C(pool) that M(sparkedge.inference.unified_memory_budget) returned for the host.
    type: dict
    required: true
  profile_dirs:
    description: Folders on the controller with more profiles.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Read the host's memory
  sparkedge.inference.unified_memory_budget:
    models: []
  register: budget

- name: Show which profiles fit
  ansible.builtin.debug:
    msg: "{{ (budget.pool | sparkedge.inference.profile_verdicts).report }}"
"""

RETURN = r"""
_value:
  description:
    - C(profiles), with the module's result for each profile and its C(reasons), and C(report), the same as a table.
  type: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._shared.budget.pool import Pool
from ..module_utils._shared.errors import SparkedgeError
from ..plugin_utils._settings.profile_verdicts import survey
from ..plugin_utils._settings.profiles import load_profiles


def _profile_verdicts(pool: Mapping[str, Any], profile_dirs: object = None) -> dict[str, Any]:
    try:
        return survey(load_profiles(profile_dirs), Pool(**pool))
    except SparkedgeError as error:
        message = str(error)
    raise AnsibleFilterError(message)  # outside the handler, where Ansible would print the message twice


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"profile_verdicts": _profile_verdicts}
