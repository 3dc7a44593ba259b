"""A person's shell on a lab host, in a real terminal."""

from __future__ import annotations

import io
import os
import pty
import re
import select
import subprocess
import termios
import time
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from lab import commands
from lab.topology import Host

COLUMNS = 120
PATIENCE_SECONDS = 900
_ENDED = r"<ended with (\d+)>"
_CONTROL = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, host: Host, password: str) -> None:
        self.host, self._password = host, password
        self.transcript = ""  # all that the last command wrote, the lines that it replaced too
        self._master, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, (40, COLUMNS))
        shell = "LC_ALL=C.UTF-8 TERM=xterm PS1='<ended with $?>' exec bash --norc --noediting"
        command = commands.on_host(host, ["runuser", "--login", "admin", "--session-command", shell], terminal=True)
        self._process = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        self._read_until(_ENDED)
        self.run("stty -echo")

    def run(self, line: str, fails: bool = False) -> str:
        """Returns what stays on the screen."""
        self._type(line)
        status = self._read_until(_ENDED)[1]
        said = _screen(self.transcript)
        assert (status != "0") == fails, f"`{line}` ended with {status}:\n{said}"
        return said

    def interrupt(self, line: str, when: str) -> str:
        """Press Ctrl-C once the command has shown this pattern."""
        self._type(line)
        assert not self._read_until(f"{when}|{_ENDED}")[0].startswith("<ended"), _screen(self.transcript)
        os.write(self._master, b"\x03")
        self._read_until(_ENDED)
        return _screen(self.transcript)

    def close(self) -> None:
        with self._process:
            self._process.kill()
        os.close(self._master)

    def _type(self, line: str) -> None:
        self.transcript = ""
        os.write(self._master, f"{line}\n".encode())

    def _read_until(self, pattern: str) -> re.Match[str]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern, _CONTROL.sub("", self.transcript))):
            assert select.select([self._master], [], [], max(deadline - time.monotonic(), 0))[0], self.transcript[
                -4000:
            ]
            self.transcript += os.read(self._master, 65536).decode(errors="replace")
            if self.transcript.endswith("password: "):
                os.write(self._master, f"{self._password}\n".encode())
        return found


def draw(runs: Iterable[tuple[str, str]]) -> str:
    """Commands and what they printed, as SVG."""
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    for line, said in runs:
        console.print(Text(f"$ {line}", "bold green"), Text(said), sep="\n")
    # Its fonts would come from the web.
    return re.sub(r"@font-face \{.*?\}", "", console.export_svg(title=""), flags=re.DOTALL)


def _screen(transcript: str) -> str:
    lines = re.sub(_ENDED, "", transcript).replace("\r\n", "\n").split("\n")
    return "\n".join(_CONTROL.sub("", line.rpartition("\r\x1b[K")[2]).strip("\r") for line in lines).strip()
