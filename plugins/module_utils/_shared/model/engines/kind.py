"""What a row of the table of engines says. The defaults are those of an engine of which nothing is known."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..flags import Dialect

Flags = Mapping[str, Any]
PORT = "\0"  # stands for the port, which a release does not fix
LOOPBACK = "127.0.0.1"
CACHE_MOUNT = "/cache"


@dataclass(frozen=True)
class Launch:
    """What a command line is made of. Its paths are the container's."""

    model: str
    names: list[str]
    flags: Flags
    task: str
    projector: str = ""
    chat_template: str = ""
    words: list[str] = field(default_factory=list)  # the entry's own `command`
    ranks: list[str] = field(default_factory=list)  # the addresses of its group
    rank: int = 0


class EngineKind(Dialect):
    name: str
    title: str
    pattern = "(?!)"  # of its name in a recipe's runtime, program or image
    image: str | None = None  # for an entry that names none

    # How it is started.
    start = "(?!)"  # a pattern for the first words of a command that does so
    program: tuple[str, ...] = ()
    entry_points: Mapping[tuple[str, ...], tuple[str, ...]] = {}  # what each ending of one lacks of the program
    environment: Mapping[str, str] = {}
    owned: Mapping[str, str] = {}  # the flags and variables that an entry must not set, each with what to do instead
    flag_variables = "\0"  # how the variables begin that stand for its flags
    task_flags: Mapping[str, str] = {}  # the switch for each task that needs one

    # What it can do.
    formats: tuple[str, ...] = ("safetensors", "gguf")
    is_native = False  # it has a forecast and our meter, and no relay; so priorities, adapters and several nodes too
    limits = "A key's priority has no effect on it, and its memory_gib stands in for a forecast."
    has_whole_help = False  # its --help lists every flag that it takes
    progress = r"\S+_tokens_total"  # the metrics that move while it works
    load: tuple[str, ...] = ()  # the metrics of its running requests, its waiting ones, and the tokens that it wrote

    def arguments(self, launch: Launch) -> list[str]:
        """What follows the program."""
        raise NotImplementedError

    def variables(self, launch: Launch, own: Mapping[str, str]) -> dict[str, str]:
        return {**self.environment, **own}

    def context(self, flags: Flags) -> int:
        """The tokens that one request may have, or 0 where the flags do not say."""
        return 0

    def sized(self, flags: Flags, share: float) -> dict[str, Any]:
        """The flags with those that hold it to this share of the memory."""
        return dict(flags)

    def claimed_share(self, flags: Flags) -> float:
        """Of the memory, that which these flags take whatever the model."""
        return 0.0

    def calls_tools(self, flags: Flags) -> bool:
        return False

    def task_switch(self, task: str) -> dict[str, bool]:
        return {self.task_flags[task]: True} if task in self.task_flags else {}


# What the role decides for every engine.
OWNED = {
    "api_key": "Set spark_vllm_api_key, which keeps it out of the process list.",
    "hf_token": "Set spark_vllm_hf_token.",
    "host": "Set spark_vllm_address.",
    "model": "Set the model's `repo` or `path`.",
    "port": "Set `port` beside the model's `name`.",
    "revision": "Set `revision` beside the model's `repo`.",
    "served_model_name": "Set the model's `name` and `aliases`.",
    "HF_TOKEN": "Set spark_vllm_hf_token.",
    "HUGGING_FACE_HUB_TOKEN": "Set spark_vllm_hf_token.",
}
