"""One use of the command: its project, the options for Ansible, and the runs of playbooks."""

from __future__ import annotations

import argparse
import getpass
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from .collection import ROOT, SparkedgeError
from .project import Project

QUESTIONS = Path(__file__).with_name("questions")
USUAL_COLLECTIONS = ("~/.ansible/collections", "/usr/share/ansible/collections")
Outcome = dict[str, Any]


class RunEnded(Exception):
    """Without success, or in check mode. Ansible has said why."""

    def __init__(self, status: int) -> None:
        self.status = status


@dataclass
class Session:
    found: Project | None
    options: list[str]  # for Ansible
    as_json: bool = False
    outcome: Outcome = field(default_factory=dict)  # what --json prints, beside `ok`
    _has_probed: bool = False
    _sudo_password: str = field(default="", repr=False)

    @property
    def project(self) -> Project:
        if self.found is None:
            raise SparkedgeError(
                "There is no project in this folder or above it. Go to yours, or run `sparkedge init`."
            )
        return self.found

    @property
    def inventories(self) -> list[Path]:
        named = [self.project.folder / name for name in self._known.inventory]
        return named or self.project.paths("inventory", ",")

    @property
    def is_dry(self) -> bool:
        return bool(self._known.check)

    def say(self, text: str) -> None:
        print(text, file=sys.stderr if self.as_json else sys.stdout, flush=True)

    def play(
        self, name: str, *options: str, is_quiet: bool = False, needs_root: bool = True, **variables: object
    ) -> Any:
        """Run one of the collection's playbooks, and return its stats."""
        if needs_root and self.project:
            self._ask_for_sudo_if_needed()
        self.outcome = self._run(f"sparkedge.inference.{name}", [*options, *_extra_vars(variables)], is_quiet)
        return self.outcome["stats"]

    def ask(self, question: str) -> Any:
        """Run one of the command's own playbooks, which only look."""
        return self._run(str(QUESTIONS / f"{question}.yml"), [], is_quiet=True)["stats"]

    @property
    def _known(self) -> argparse.Namespace:
        parser = argparse.ArgumentParser(prog="sparkedge --", add_help=False, allow_abbrev=False)
        parser.add_argument("-i", "--inventory", "--inventory-file", action="append", default=[])
        parser.add_argument("-C", "--check", action="store_true")
        parser.add_argument("-K", "--ask-become-pass", action="store_true")
        for flag in ("-v", "-D"):  # They may share a dash with those above.
            parser.add_argument(flag, action="count")
        return parser.parse_known_args(self.options)[0]

    def _ask_for_sudo_if_needed(self) -> None:
        may_ask = sys.stdin.isatty() and not (self._has_probed or self._known.ask_become_pass)
        if may_ask and re.search(r"(?i)password|authentication is required", json.dumps(self.ask("sudo"))):
            self._sudo_password = getpass.getpass("Your sudo password: ")
        self._has_probed = True

    def _run(self, playbook: str, options: Sequence[str], is_quiet: bool) -> Outcome:
        command = [sys.executable, "-m", "ansible", "playbook", playbook, *options, *self.options]
        command += ["--become-password-file=-"] if self._sudo_password else []
        with tempfile.NamedTemporaryFile() as result, tempfile.TemporaryFile() as held:
            output: IO[Any] = held if is_quiet else sys.stderr if self.as_json else sys.stdout
            status = self._wait_for(command, result.name, output)
            outcome: Outcome = json.loads(Path(result.name).read_bytes() or b"{}")
            if status or not outcome:
                held.seek(0)
                sys.stderr.write(held.read().decode(errors="replace"))
                self.outcome = outcome
                raise RunEnded(status)
        return outcome

    def _wait_for(self, command: Sequence[str], result_file: str, output: IO[Any]) -> int:
        folder = self.found.folder if self.found else Path.cwd()
        environment = {**os.environ, **self._settings(), "PWD": str(folder), "SPARKEDGE_RESULT_FILE": result_file}
        stdin = subprocess.PIPE if self._sudo_password else None
        with subprocess.Popen(command, cwd=folder, env=environment, stdin=stdin, stdout=output) as run:
            # Ctrl-C reaches Ansible too, which then says what it has left.
            handlers: dict[int, Any] = {signal.SIGINT: signal.SIG_IGN}
            handlers |= dict.fromkeys((signal.SIGTERM, signal.SIGHUP), lambda *_: run.send_signal(signal.SIGINT))
            before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
            run.communicate(self._sudo_password.encode() or None)
        for number, handler in before.items():
            signal.signal(number, handler)
        return run.returncode if run.returncode >= 0 else 128 - run.returncode

    def _settings(self) -> dict[str, str]:
        others = (self.found.paths("collections_path", os.pathsep) if self.found else ()) or USUAL_COLLECTIONS
        return {
            "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(map(str, [ROOT, *others])),
            "ANSIBLE_STDOUT_CALLBACK": "sparkedge.inference.brief",
            "PYTHONWARNINGS": "ignore:DSA is deprecated",  # Some pairs of ansible-core and cryptography say so.
            "ANSIBLE_HOST_PATTERN_MISMATCH": "ignore",  # An inventory may have no edge.
            **(
                {"ANSIBLE_CONFIG": str(self.found.config)}
                if self.found
                else dict.fromkeys(("ANSIBLE_LOCALHOST_WARNING", "ANSIBLE_INVENTORY_UNPARSED_WARNING"), "false")
            ),
        }


def _extra_vars(variables: Mapping[str, object]) -> list[str]:
    """Text is marked so that Ansible does not read it as a template."""
    pairs = [
        f"{name}: {'!unsafe ' * isinstance(value, str)}{json.dumps(value, ensure_ascii=False)}"
        for name, value in variables.items()
        if value not in (None, "", [])
    ]
    return [f"--extra-vars={{{', '.join(pairs)}}}"] if pairs else []
