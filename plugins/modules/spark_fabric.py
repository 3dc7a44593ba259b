#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_fabric
short_description: Find the link between Sparks, and optionally give it addresses
version_added: 0.1.0
description:
  - Finds the interface and the RoCE devices over which this host reaches the other ranks of a model, and returns
    the vLLM, NCCL and Gloo settings that keep their traffic there.
  - Changes nothing unless O(addresses) is given.
  - A link that is down is reported and does not fail the task.
author:
  - sparkedge.inference maintainers (@sparkedge)
extends_documentation_fragment:
  - sparkedge.inference.attributes
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
requirements:
  - iproute2
  - netplan, for O(addresses)
options:
  interface:
    description:
      - The interface to use. It need not have a RoCE device.
      - By default, the RoCE interface that has a link and an address.
    type: str
  address:
    description: An IPv4 address that this host already has. Its interface is used.
    type: str
  addresses:
    description:
      - IPv4 addresses with prefix lengths, to keep in C(/etc/netplan/60-sparkedge-fabric.yaml) with MTU 9000.
      - A Spark's QSFP port appears as two interfaces. For full speed give two addresses, on different subnets.
      - The interface of the default route is refused. An empty list leaves netplan as it is.
    type: list
    elements: str
    default: []
notes:
  - RoCE detection is tested on sysfs trees and has not met real hardware.
"""

EXAMPLES = r"""
- name: Find the fabric
  sparkedge.inference.spark_fabric:
  register: fabric

- name: Give both halves of the cabled port an address
  sparkedge.inference.spark_fabric:
    addresses: [10.10.0.1/24, 10.10.1.1/24]
"""

RETURN = r"""
interface:
  description: The interface that the ranks use to find each other.
  returned: success
  type: str
  sample: enp1s0f1np1
address:
  description: This host's address on it, or V(null).
  returned: success
  type: str
  sample: 10.10.0.1
network:
  description: The subnet of that address, or V(null).
  returned: success
  type: str
  sample: 10.10.0.0/24
mtu:
  description: The interface's MTU.
  returned: success
  type: int
link_up:
  description: Whether the interface has a carrier.
  returned: success
  type: bool
roce_devices:
  description: The usable RoCE devices. Empty where traffic would go over TCP.
  returned: success
  type: list
  elements: str
  sample: [rocep1s0f1, roceP2p1s0f1]
why_tcp:
  description: Why there is no usable RoCE device, or V(null).
  returned: success
  type: str
twins:
  description: The port's other interfaces that carry RoCE traffic, each with C(interface), C(address) and C(mtu).
  returned: success
  type: list
  elements: dict
env:
  description: Variables for this host's engine.
  returned: success
  type: dict
  sample:
    VLLM_HOST_IP: 10.10.0.1
    GLOO_SOCKET_IFNAME: enp1s0f1np1
    NCCL_SOCKET_IFNAME: "=enp1s0f1np1"
    NCCL_IB_HCA: "=rocep1s0f1,roceP2p1s0f1"
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.host.netplan import ensure_fabric


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "interface": {"type": "str"},
            "address": {"type": "str"},
            "addresses": {"type": "list", "elements": "str", "default": []},
        },
        supports_check_mode=True,
    )
    finish(module, lambda: ensure_fabric(**module.params, check_mode=module.check_mode))


if __name__ == "__main__":
    main()
