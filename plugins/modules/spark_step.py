#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: spark_step
short_description: Do a step's work on a Spark
version_added: 0.3.0
description:
  - M(sparkedge.inference.step) calls it.
author: [sparkedge.inference maintainers (@sparkedge)]
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
  - sparkedge.inference.step.on_a_host
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
"""

EXAMPLES = r"""
- name: Ask what the Spark serves
  sparkedge.inference.spark_step:
    name: deploy.survey.survey
"""

RETURN = r"""
msg:
  description: The cause and the fix. Each step has further results of its own.
  returned: failure
  type: str
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.module import STEP_OPTIONS, finish_step

# Ansible sends all that is imported here. The host compiles only what one step needs, which halves most calls.
if TYPE_CHECKING:
    from ..module_utils._spark.deploy import (  # noqa: F401
        cleanup,
        guard,
        lock,
        logs,
        pausing,
        preflight,
        proof,
        requests,
        routes,
        stage,
        survey,
    )
    from ..module_utils._spark.tools.bench import measure  # noqa: F401
    from ..module_utils._spark.tools.tune import steps  # noqa: F401
    from ..module_utils._spark.tools.watch import gallery  # noqa: F401
    from ..module_utils._spark.weights import share  # noqa: F401

PACKAGE = "ansible_collections.sparkedge.inference.plugins.module_utils._spark"


def main() -> None:
    module = AnsibleModule(argument_spec=STEP_OPTIONS, supports_check_mode=True)
    file, _, function = module.params["name"].rpartition(".")
    finish_step(module, getattr(import_module(f"{PACKAGE}.{file}"), function))


if __name__ == "__main__":
    main()
