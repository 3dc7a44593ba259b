#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: memory_pictures
short_description: Draw a Spark's start-ups and memory incidents
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Draws each model's last start-up and every memory incident on record, and changes nothing.
  - A picture shows available and free memory over time, the guard's floor, the forecast and the engine's phases.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options: {}
"""

EXAMPLES = r"""
- name: Draw what the host has on record
  sparkedge.inference.memory_pictures:
  register: drawn
"""

RETURN = r"""
pictures:
  description: Self-contained SVG documents by file name.
  returned: success
  type: dict
  sample: {start-qwen36.svg: <svg ...>}
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import finish
from ..module_utils._spark.tools.watch.gallery import draw_records


def main() -> None:
    finish(AnsibleModule(argument_spec={}, supports_check_mode=True), draw_records)


if __name__ == "__main__":
    main()
