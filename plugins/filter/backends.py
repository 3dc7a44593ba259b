# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: backends
short_description: Merge the Sparks' models into an edge's back ends
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Models of the same name on several hosts become replicas. Of a model that spans hosts, only the leader is listed.
options:
  _input:
    description: The result of M(sparkedge.inference.spark_state) for each host.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Point the edge at one Spark
  ansible.builtin.set_fact:
    edge_nginx_backends: "{{ {'spark1': spark1_state} | sparkedge.inference.backends }}"
"""

RETURN = r"""
_value:
  description: A value for C(edge_nginx_backends).
  type: list
  elements: dict
"""

from typing import Any

from ..module_utils._shared.model.fleet import Deployment
from ..module_utils._shared.model.wire import Wire


def _backends(reports: Wire) -> list[Wire]:
    deployment = Deployment.from_wire(reports)
    deployment.check_tasks()
    return [route.to_wire() for route in deployment.routes()]


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"backends": _backends}
