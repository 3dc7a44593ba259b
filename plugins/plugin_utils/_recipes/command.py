"""A script that starts an engine, directly or by `docker run`, after any variables."""

from __future__ import annotations

import re
import shlex
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.engines.table import ENGINES
from ...module_utils._shared.model.engines.vllm import SWITCH
from ...module_utils._shared.model.flags import split_flags
from .docker import read_docker_run
from .recipe import Recipe
from .shell import UNKNOWN, commands, unwrap

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_RUNS_THE_REST = ("declare", "env", "exec", "nohup", "readonly", "sudo", "time")
_STARTS = {re.compile(kind.start): kind for kind in ENGINES.values()}
_ONE_SERVER = "must start one server, with `vllm serve`, `llama-server`, `sglang serve` or `docker run`."
_DOCKER_RUN = re.compile(r"(docker|podman)( container)? run")
_SHELL = re.compile(r"(ba)?sh( -\w+| pipefail)* -\w*c\w*")
_TAKES_SEVERAL = re.compile(r"served_model_name|api_key|lora_modules|middleware|allowed_.+|.+_sizes")
# They prepare a terminal or a host, which the role does in its own way.
_PREPARATION = re.compile(
    r"cd|echo|mkdir|printf|set|sleep|source|ulimit|unset|docker (pull|rm|stop)|(hf|huggingface-cli) \w+"
)


def read_command(typed: object, recipe: Recipe) -> None:
    """From its text, or from a list of its words as Compose has it."""
    if isinstance(typed, (list, tuple)):
        words = list(map(str, typed))
        typed = shlex.join([*recipe.engine.program, *words] if words and not _is_program(words[0]) else words)
    if not isinstance(typed, str):  # It is not shown, since it may hold a key.
        raise SparkedgeError(f"{recipe.where} must be text. Put it in a block that starts with `command: |`.")
    if _Script(recipe).read(typed) != 1:
        raise SparkedgeError(f"{recipe.where} {_ONE_SERVER}")


def read_container_command(words: list[str], recipe: Recipe) -> None:
    """What follows the image in `docker run`, as Compose has it."""
    if _Script(recipe).run_in_container(words) != 1:
        raise SparkedgeError(f"{recipe.where} must start one server, and its `command` names no model.")


def read_launch_script(text: str, recipe: Recipe) -> None:
    if _Script(recipe, is_launch_script=True).read(text) != 1:
        raise SparkedgeError(f"{recipe.where} {_ONE_SERVER}")


def read_setup(text: str, recipe: Recipe) -> None:
    """A script that only opens a container, in which another then starts the server."""
    _Script(recipe).read(text)


class _Script:
    def __init__(self, recipe: Recipe, is_launch_script: bool = False) -> None:
        self.recipe, self.is_launch_script = recipe, is_launch_script
        self.others: list[str] = []  # programs that a launch script runs beside its server
        self.variables = dict(recipe.env)
        self.exported: dict[str, str] = {}

    def read(self, text: str) -> int:
        """The number of servers that it starts."""
        servers = 0
        for words in commands(text if self.is_launch_script else unwrap(text), self.variables, self.recipe.where):
            exports = words[0] == "export"
            words, assigned = self._take_variables(words[exports:])
            # One that is neither exported nor used again has lost the backslash that tied it to the command.
            loose = [name for name in assigned if not (self.is_launch_script or _is_used(name, text))]
            self.exported |= {name: self.variables[name] for name in (*self.exported, *loose)}
            if exports or words:
                self.exported |= {name: self.variables[name] for name in assigned}
            if words:
                servers += self._run(words)
        return servers

    def _take_variables(self, words: list[str]) -> tuple[list[str], list[str]]:
        assigned = []
        for index, word in enumerate(words):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.variables[assignment[1]] = assignment[2]
                assigned.append(assignment[1])
            elif word in self.variables:  # export NAME
                assigned.append(word)
            elif word.removeprefix("/usr/bin/") not in (*_RUNS_THE_REST, "export", "-E"):
                return words[index:], assigned
        return [], assigned

    def _run(self, words: list[str]) -> int:
        recipe = self.recipe
        words = [PurePosixPath(words[0]).name, *words[1:]]
        if (rest := _after(_DOCKER_RUN, words)) is not None:
            inner = read_docker_run(rest, self.variables, recipe)
            recipe.dropped += [name for name in self.exported if name not in recipe.env]
            self.exported = {}
            return _Script(recipe).run_in_container(inner)
        for start, engine in _STARTS.items():
            if (rest := _after(start, words)) is None:
                continue
            recipe.engine = engine
            if self.others:  # On a host they cannot reach into a container, but here they may change the engine.
                raise self._cannot_run(self.others[0])
            if rest and not rest[0].startswith("-"):
                recipe.model = rest.pop(0)
            if rest and not rest[0].startswith("-"):
                raise SparkedgeError(f"{recipe.where} has a word that belongs to no flag, right after the model.")
            recipe.flags += _without_late_model(list(split_flags(rest, recipe.where)), recipe)
            recipe.env |= self.exported
            return 1
        if script := _after(_SHELL, words):
            return self.read(script[0])
        if _after(_PREPARATION, words) is not None:
            recipe.dropped.append(f"the command {words[0]}")
            return 0
        recipe.refuse_unknown_engines(" ".join(words[:3] if words[0].startswith("python") else words[:1]))
        program = words[0].replace(UNKNOWN, "$...").partition("=")[0]
        if words[:2] == ["docker", "compose"] and {"run", "up"} & set(words):
            raise SparkedgeError(
                f"{recipe.where} starts a Compose service. Name the Compose file as the `recipe`, and put any flags "
                "of this command in the entry's `vllm_args`."
            )
        if not self.is_launch_script:
            raise self._cannot_run(program)
        if words[:2] in (["docker", "build"], ["docker", "buildx"]):
            recipe.build = "its `docker build`"
        self.others.append(program)
        recipe.dropped.append(f"the command {program}")
        return 0

    def _cannot_run(self, program: str) -> SparkedgeError:
        return SparkedgeError(
            f"{self.recipe.where} runs `{program}`, which starts no engine known here. No shell runs this text: "
            "remove that command, or put what it does in an image or a mod."
        )

    def run_in_container(self, words: list[str]) -> int:
        engine = self.recipe.engine
        if not words and any(name.startswith(engine.flag_variables) for name in self.recipe.env):
            return self._run([*engine.program])
        if not words or words[-1].endswith("/bash") or words == ["bash"]:
            return 0
        if words[0] in ("serve", "--server"):
            return self._run([*engine.program, *words[1:]])
        # Flags or a model right after the image go to its entry point, which in vLLM's own image is `vllm serve`.
        if not _is_program(words[0]):
            return self._run([*engine.program, *words])
        words, assigned = self._take_variables(words)
        self.exported |= {name: self.variables[name] for name in assigned}
        return self._run(words) if words else 0


def _is_program(word: str) -> bool:
    return bool(re.fullmatch(r"[\w.-]+|.*/bin/.*|.*\.(sh|py)|\w+=.*", word)) and not word.startswith("-")


def _without_late_model(flags: list[tuple[str, Any]], recipe: Recipe) -> list[tuple[str, Any]]:
    """vLLM also takes the model after a flag, as in `--port 8000 org/name`."""
    spell_out = recipe.engine.spell_out
    if recipe.model or not recipe.engine.is_native or any(spell_out(name) == "model" for name, _ in flags):
        return flags
    for at, (name, value) in enumerate(flags):
        is_one_too_many = isinstance(value, list) and len(value) == 2 and not _TAKES_SEVERAL.fullmatch(spell_out(name))
        if is_one_too_many or (isinstance(value, str) and "/" in value and SWITCH.fullmatch(spell_out(name))):
            own, recipe.model = value if is_one_too_many else (True, value)
            return [*flags[:at], (name, own), *flags[at + 1 :]]
    return flags


def _after(start: re.Pattern[str], words: list[str]) -> list[str] | None:
    """The words that follow this start, if the command has it."""
    return next((words[count:] for count in range(1, 7) if start.fullmatch(" ".join(words[:count]))), None)


def _is_used(name: str, text: str) -> bool:
    return bool(re.search(rf"\$\{{?{name}\b", text))
