#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: host_files
short_description: Write a set of files and bring their systemd units up to date
version_added: 0.1.0
author:
  - sparkedge.inference maintainers (@sparkedge)
description:
  - Writes every file in one call, each in one step. Reloads systemd only if a unit file changed, since
    a reload can cut containers off from the GPU.
  - A unit that should run is restarted if any of the files changed,
    even where an earlier run was cut off before it got that far.
extends_documentation_fragment:
  - sparkedge.inference.attributes
  - sparkedge.inference.step
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  files:
    description: The files to write. Missing folders are made.
    type: list
    elements: dict
    default: []
    suboptions:
      path:
        description: Where the file goes.
        type: path
        required: true
      content:
        description: Its text.
        type: str
      program:
        description: One of the collection's host programs, packed as a single executable.
        type: str
        choices: [guard, guard_report, sparkedge]
      mode:
        description: Its permissions, in octal. A diff shows only files that everybody may read.
        type: str
        default: "0644"
  secrets:
    description: More files, as a mapping of path to text. They get mode 0600 and stay out of logs and diffs.
    type: dict
    default: {}
  absent:
    description: Files to remove.
    type: list
    elements: path
    default: []
  units:
    description: The systemd units that use the files.
    type: list
    elements: dict
    default: []
    suboptions:
      name:
        description: The unit's full name.
        type: str
        required: true
      enabled:
        description: Whether it starts at boot. Left as it is if not given.
        type: bool
      running:
        description: Whether it runs now. Left as it is if not given.
        type: bool
"""

EXAMPLES = r"""
- name: Install a service
  sparkedge.inference.host_files:
    files:
      - path: /etc/systemd/system/example.service
        content: "{{ lookup('ansible.builtin.file', 'example.service') }}"
    units:
      - name: example.service
        enabled: true
        running: true
"""

RETURN = r"""
paths:
  description: The files that were written or removed.
  returned: success
  type: list
  elements: str
"""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._shared.model.wire import Wire
from ..module_utils._shared.module import finish
from ..module_utils._shared.program import build_program
from ..module_utils._spark.agent import main as engine_main
from ..module_utils._spark.deploy.host_files import File, Unit, ensure_files
from ..module_utils._spark.guard import main as guard_main
from ..module_utils._spark.guard import report as guard_report

PROGRAMS = {"guard": guard_main, "guard_report": guard_report, "sparkedge": engine_main}


def run(params: Wire, check_mode: bool) -> Wire:
    files = [File(Path(path), text.encode(), 0o600) for path, text in params["secrets"].items()]
    for file in params["files"]:
        content = build_program(PROGRAMS[file["program"]]) if file["program"] else file["content"].encode()
        files.append(File(Path(file["path"]), content, int(file["mode"], 8)))
    return ensure_files(
        files, list(map(Path, params["absent"])), [Unit(**unit) for unit in params["units"]], check_mode
    )


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "files": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {
                    "path": {"type": "path", "required": True},
                    "content": {"type": "str"},
                    "program": {"type": "str", "choices": list(PROGRAMS)},
                    "mode": {"type": "str", "default": "0644"},
                },
                "mutually_exclusive": [("content", "program")],
                "required_one_of": [("content", "program")],
            },
            # Not a suboption: Ansible's line in the journal masks those only if they have nothing to escape.
            "secrets": {"type": "dict", "default": {}, "no_log": True},
            "absent": {"type": "list", "elements": "path", "default": []},
            "units": {
                "type": "list",
                "elements": "dict",
                "default": [],
                "options": {
                    "name": {"type": "str", "required": True},
                    "enabled": {"type": "bool"},
                    "running": {"type": "bool"},
                },
            },
        },
        supports_check_mode=True,
    )
    finish(module, lambda: run(module.params, module.check_mode))


if __name__ == "__main__":
    main()
