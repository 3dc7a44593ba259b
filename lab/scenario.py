"""What a scenario's tests do to the lab. molecule/conftest.py offers it as fixtures."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import commands
from lab.system import CHECKOUT, SOURCE
from lab.topology import host_named

_TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Run:
    """A finished ansible-playbook."""

    status: int
    output: str

    def count(self, outcome: str) -> dict[str, int]:
        """One column of the recap, such as `changed`, by host."""
        recap = (line.split() for line in self.output.rpartition("PLAY RECAP")[2].splitlines())
        prefix = f"{outcome}="
        return {row[0]: int(cell.removeprefix(prefix)) for row in recap for cell in row if cell.startswith(prefix)}

    @property
    def changed(self) -> int:
        return sum(self.count("changed").values())

    @property
    def text(self) -> str:
        """The output on one line, since Ansible wraps long messages."""
        return " ".join(self.output.split())


def play(inventory: Path, playbook: str, *arguments: str, fails: bool | None = False, **variables: object) -> Run:
    """Run a playbook with extra variables. It must succeed, or fail if `fails`; with None, either will do."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(variables, file)
        file.flush()
        done = subprocess.run(
            commands.playbook([playbook, f"--extra-vars=@{file.name}", *arguments], inventory),
            cwd=CHECKOUT,
            env={**os.environ, **commands.ansible_environment(), "ANSIBLE_FORCE_COLOR": "0", "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    assert fails in (None, done.returncode != 0), f"{playbook} ended with {done.returncode}:\n{done.stdout[-8000:]}"
    return Run(done.returncode, done.stdout)


@dataclass(frozen=True)
class Reply:
    """An HTTP answer. The status is 0 where there was none."""

    status: int
    body: str

    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    """The host on the public network, with the variables that lab/client sets."""

    def __init__(self, edge: str, spark: str | None) -> None:
        self._edge = host_named(edge)
        self._spark = host_named(spark) if spark else None

    @property
    def environment(self) -> dict[str, str]:
        return commands.client_environment(self._edge, self._spark)

    @property
    def engine_key(self) -> str:
        """What no client should need."""
        return commands.engine_key(self._spark) if self._spark else ""

    def start(self, *command: str, **variables: str) -> subprocess.Popen[str]:
        """Start a command, for traffic that goes on during a test. End it by closing its input, or let it run out."""
        environment = {**self.environment, **variables}
        return subprocess.Popen(
            commands.on_client(command, environment),
            env={**os.environ, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command: str, stdin: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
        process = self.start(*command, **variables)
        output, errors = process.communicate(stdin, timeout=_TIMEOUT_SECONDS)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def python(self, source: str, **variables: str) -> Any:
        """Run a program that must succeed, and return the JSON that it prints."""
        done = self.run("python3", "-", stdin=source, **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout or "null")

    def request(
        self, path: str, body: Mapping[str, object] | None = None, key: str | None = None, options: Sequence[str] = ()
    ) -> Reply:
        """GET, or POST `body`, to a path of the edge or a whole URL. The key is the deployed one; "" sends none."""
        url = path if "://" in path else f"https://{self._edge.public_name}{path}"
        curl = ["curl", "--silent", "--path-as-is", "--max-time", "300", "--write-out", "%{http_code}", *options, url]
        if key != "":
            curl += ["--variable", "%OPENAI_API_KEY", "--expand-header", "Authorization: Bearer {{OPENAI_API_KEY}}"]
        if body is not None:
            curl += ["--json", "@-"]
        output = self.run(*curl, stdin=json.dumps(body), **({"OPENAI_API_KEY": key} if key else {})).stdout
        return Reply(int(output[-3:]), output[:-3])

    def chat(self, model: str | None = None, key: str | None = None) -> Reply:
        """Ask for a few tokens, by default of the first deployed model."""
        messages = [{"role": "user", "content": "Say hello."}]
        body = {"model": model or self.environment["OPENAI_MODEL"], "messages": messages, "max_tokens": 4}
        return self.request("/v1/chat/completions", body, key)

    @contextmanager
    def no_failed_request(self, *users: str, **variables: str) -> Iterator[None]:
        """Keep up requests during the block, and fail if one did. A user is "chat:MODEL" or "embed:MODEL"."""
        load = self.start("python3", "-c", (SOURCE / "files/steady.py").read_text(), *users, **variables)
        try:
            assert load.stderr is not None
            load.stderr.readline()  # it has started
            yield
        finally:
            output, errors = load.communicate("", timeout=300)
        outcomes = json.loads(output or "{}")
        print(f"{', '.join(users)} under load: {outcomes}")
        assert list(outcomes) == ["ok"], f"{outcomes}\n{errors}"
        assert outcomes["ok"] >= 20, outcomes
