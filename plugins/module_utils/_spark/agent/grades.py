"""How a release did at its gate. Its later starts, and the release after it, are held to that."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, field

from ..._shared.errors import SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.model.wire import build
from .release import Release, by_name
from .state import load_state

FILE_NAME = "gate.json"


@dataclass(frozen=True)
class Grades:
    right: dict[str, int] = field(default_factory=dict)  # the questions that it answered, with the tokens for each
    tokens_per_second: float = 0.0  # at its first start; 0 where it was not timed
    earlier_tokens_per_second: float = 0.0  # that of the release before it
    owed: list[str] = field(default_factory=list)  # what only the releases before it have got right
    is_warmed_up: bool = False  # whether it has come through the warm-up

    @property
    def best_tokens_per_second(self) -> float:
        return max(self.tokens_per_second, self.earlier_tokens_per_second)

    def after(self, right: dict[str, int], tokens_per_second: float = 0.0) -> Grades:
        """What a release missed, or was not asked, is still owed."""
        owed = [name for name in self.owed if name not in right]
        return Grades(right, tokens_per_second, self.best_tokens_per_second, owed)


@dataclass(frozen=True)
class Standard:
    """What a new release is held to."""

    grades: Grades
    is_capable: bool

    def has_shown(self, name: str) -> bool:
        return name in self.grades.owed

    def holds(self, name: str) -> bool:
        return self.is_capable or self.has_shown(name)


def find_grades(release: Release) -> Grades | None:
    with suppress(SparkedgeError):
        if document := read_document(release.engine_folder / FILE_NAME):
            return build(Grades, document)
    return None


def keep_grades(release: Release, grades: Grades) -> None:
    with suppress(OSError):  # A full disk must not cost the engine that has just started.
        write_document(release.engine_folder / FILE_NAME, asdict(grades))


def has_passed(release: Release) -> bool:
    state = load_state()
    return bool(find_grades(release)) or release.id in (*state.current, *state.last_good)


def standard_for(release: Release) -> Standard:
    before = by_name(load_state().current).get(release.name)
    grades = (find_grades(before) if before and _kind(before) == _kind(release) else None) or Grades()
    # Its last speed and not its best, so that a slowdown which the user has accepted is not handed down for ever.
    inherited = Grades(tokens_per_second=grades.tokens_per_second, owed=sorted({*grades.right, *grades.owed}))
    return Standard(inherited, release.entry.gate.capable)


def _kind(release: Release) -> object:
    """Another model under the same name knows other things. Another copy or quantization of it should not."""
    config = release.weights.model_config
    if not config:  # Only its name tells what it is.
        return release.entry.task, release.entry.repo or release.entry.path, release.entry.words
    sizes = config.get("text_config") or config
    return release.entry.task, config.get("architectures"), sizes.get("hidden_size"), sizes.get("num_hidden_layers")
