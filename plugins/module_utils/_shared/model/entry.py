"""An entry: one model as the user asked for it, laid over its profile."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar

from ..errors import SparkedgeError
from .checks import Checks, as_checks
from .detection import task_by_flags
from .engines.kind import EngineKind
from .engines.table import ENGINES
from .engines.vllm import VLLM
from .references import ADAPTER, GGUF, MODEL, references
from .task import GENERATE, Task
from .wire import Wire, build, digest

DEFAULT_UTILIZATION = 0.7
# These describe the model or judge its plan. The engine is the same whatever they say.
_NOT_THE_ENGINE = (
    "accept_risk",
    "adapters",
    "checkpoint_gib",
    "draft_config",
    "draft_gib",
    "dropped",
    "gate",
    "is_size_open",
    "is_task_open",
    "max_utilization",
    "model_config",
    "obstacles",
    "profile",
    "published_speed",
    "vllm_version",
)
# These say under which names an engine serves, and when. A running engine takes a change of them as it is.
SERVICE_KEYS = ("served_names", "on_demand", "idle_minutes", "enabled")


@dataclass(frozen=True)
class ExtraFile:
    url: str  # empty for a file from the controller
    sha256: str
    name: str
    content: str = field(default="", repr=False)  # of a file from the controller, in base64


@dataclass(frozen=True)
class Mount:
    """Always read-only."""

    source: str
    target: str


@dataclass(frozen=True)
class Mods:
    """A recipe's scripts, to be run once in its image."""

    FOLDER: ClassVar[str] = "/workspace/mods"  # where both eugr's launcher and sparkrun put them
    SCRIPT: ClassVar[str] = ".apply.sh"  # runs them all, and prints STEP and a name before each
    STEP: ClassVar[str] = "Applying "

    names: list[str]
    sha256: str  # of the tar file, since another zlib may compress it to other bytes
    archive: str = field(compare=False, repr=False)  # that file, gzipped, in base64


@dataclass(frozen=True)
class Entry:
    name: str
    served_names: list[str] = field(default_factory=list)
    engine: str = VLLM.name
    image: str = ""
    words: list[str] = field(default_factory=list)  # the `command` of an unknown engine
    repo: str | None = None
    path: str | None = None
    quant: str | None = None  # chooses among GGUF files, by their quantisation or their name
    revision: str = "main"
    task: str = GENERATE.name
    is_task_open: bool = False  # the user named none, so the model's files decide
    is_size_open: bool = False  # the user gave none, so the task decides
    vllm_args: dict[str, Any] = field(default_factory=dict)  # its engine's flags, whichever that is
    env: dict[str, str] = field(default_factory=dict)
    concurrency: int | None = None
    memory_gib: float | None = None  # in place of a forecast
    port: int | None = None
    nodes: list[str] = field(default_factory=list)
    chat_template: str | None = None
    extra_files: list[ExtraFile] = field(default_factory=list)
    mods: Mods | None = None
    mounts: list[Mount] = field(default_factory=list)
    security_options: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # what its recipe or command had, and the engine does not get
    obstacles: list[str] = field(default_factory=list)  # why that recipe or command cannot be deployed as it is
    on_demand: bool = False
    idle_minutes: float | None = None
    enabled: bool = True
    accept_risk: bool = False
    gate: Checks = field(default_factory=Checks)
    profile: str | None = None
    max_utilization: float | None = None  # a profile's ceiling
    vllm_version: str | None = None
    model_config: dict[str, Any] | None = None
    checkpoint_gib: float | None = None
    draft_config: dict[str, Any] | None = None
    draft_gib: float | None = None
    published_speed: Wire | None = None  # a profile's quotation, passed on as it is

    @classmethod
    def from_wire(cls, wire: Wire) -> Entry:
        return build(
            cls,
            wire,
            extra_files=[build(ExtraFile, file) for file in wire.get("extra_files", ())],
            gate=as_checks(wire.get("gate"), "gate"),
            mods=build(Mods, wire["mods"]) if wire.get("mods") else None,
            mounts=[build(Mount, mount) for mount in wire.get("mounts", ())],
        )

    def to_wire(self) -> Wire:
        return {**asdict(self), "adapters": self.adapters}

    @property
    def kind(self) -> EngineKind:
        return ENGINES[self.engine]

    @property
    def weights_kind(self) -> str:
        return GGUF if self.quant else MODEL

    @property
    def is_measured(self) -> bool:
        """Whether its profile says all that a plan needs of its weights."""
        return self.checkpoint_gib is not None and (self.model_config is not None or not self.kind.is_native)

    @property
    def service(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in SERVICE_KEYS}

    def with_task(self, task: Task) -> Entry:
        if not self.is_size_open:
            return replace(self, task=task.name)
        flags = {name: value for name, value in self.vllm_args.items() if name != "gpu_memory_utilization"}
        size = {} if task.concurrency else {"gpu_memory_utilization": DEFAULT_UTILIZATION}
        return replace(self, task=task.name, concurrency=task.concurrency, vllm_args={**flags, **size})

    @property
    def adapters(self) -> list[str]:
        """Their public names."""
        return [one.name for one in references(self.vllm_args) if one.kind == ADAPTER]

    @property
    def fingerprint(self) -> str:
        """What the engine is asked to be. A key at its default is left out, so that a new key changes no old one."""
        defaults = Entry(name="").to_wire()
        # It is the same before and after the model's files are read.
        typed = self.with_task(task_by_flags(self.vllm_args)) if self.is_task_open else self
        files = [{"url": file.url, "sha256": file.sha256, "name": file.name} for file in self.extra_files]
        wire = {**typed.to_wire(), "mods": self.mods and self.mods.sha256, "extra_files": files}
        asked = {key: value for key, value in wire.items() if value != defaults[key]}
        return digest({key: value for key, value in asked.items() if key not in _NOT_THE_ENGINE})

    @property
    def source(self) -> str:
        whole = self.path or f"{self.repo}@{self.revision}"
        return f"{whole}:{self.quant}" if self.quant else whole

    @property
    def measure_key(self) -> str:
        """What must stay the same, beside the commit, the image's ID and the flags, for a measure to hold."""
        return digest([self.source, self.image, self.mods and self.mods.sha256, self.env, self.nodes])

    @property
    def include(self) -> list[str]:
        """Patterns for the repository's files that only these flags need."""
        return ["consolidated*"] if self.vllm_args.get("load_format") == "mistral" else []

    def refuse_obstacles(self) -> None:
        if self.obstacles:
            raise SparkedgeError("\n".join([f"{self.name} cannot be deployed as it is:", *self.obstacles]))

    def runs_on(self, host: str) -> bool:
        return not self.nodes or host in self.nodes
