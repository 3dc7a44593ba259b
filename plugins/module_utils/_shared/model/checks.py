"""The gate's checks by name, and what an entry's `gate` adds to them or takes away."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ..coerce import as_bool, as_list, as_mapping, as_text, reject_unknown, suggest
from ..errors import SparkedgeError

QUESTIONS, LONG_PROMPT, PREFIX_CACHE = "questions", "long_prompt", "prefix_cache"
TOOL_CALL, MANY_TOOLS, TOOL_RESULT = "tool_call", "many_tools", "tool_result"
SIMILARITY, SPEED, WARM_UP, IDLE_CHECK = "similarity", "speed", "warm_up", "idle_check"
CHECKS = (
    QUESTIONS,
    LONG_PROMPT,
    PREFIX_CACHE,
    TOOL_CALL,
    MANY_TOOLS,
    TOOL_RESULT,
    SIMILARITY,
    SPEED,
    WARM_UP,
    IDLE_CHECK,
)
MOST_QUESTIONS = 10


@dataclass(frozen=True)
class Question:
    ask: str
    answer: str

    def is_answered_by(self, text: str) -> bool:
        return self.answer.casefold() in text.casefold()


@dataclass(frozen=True)
class Checks:
    questions: list[Question] = field(default_factory=list)
    waive: list[str] = field(default_factory=list)
    capable: bool = False  # the model is known to pass every check, so even its first release is held to them


def as_checks(value: object, name: str, profile: Checks | None = None) -> Checks:
    """From the inventory, or from a stored entry. Each key that it leaves out is the profile's."""
    given = {**asdict(profile or Checks()), **_as_keys(value, name, ("questions", "waive", "capable"))}
    questions = [
        _as_question(item, f"{name}.questions") for item in as_list(given.get("questions"), f"{name}.questions")
    ]
    if len(questions) > MOST_QUESTIONS:
        raise SparkedgeError(f"{name}.questions has {len(questions)}, and each delays a switch. Keep {MOST_QUESTIONS}.")
    waived = {_as_check(item, f"{name}.waive") for item in as_list(given.get("waive"), f"{name}.waive")}
    return Checks(questions, sorted(waived), as_bool(given["capable"], f"{name}.capable"))


def _as_keys(value: object, name: str, known: tuple[str, ...]) -> dict[str, object]:
    try:
        given = {key.lower(): item for key, item in as_mapping(value, name).items() if item is not None}
    except SparkedgeError as error:
        raise SparkedgeError(f"{error} Its keys are `{'` and `'.join(known)}`.") from error
    reject_unknown(given, known, name)
    return given


def _as_question(value: object, name: str) -> Question:
    given = _as_keys(value, f"Each of {name}", ("ask", "answer"))
    if isinstance(given.get("answer"), (bool, int, float)):  # YAML reads yes as true, and 010 as 8
        raise SparkedgeError(f"An answer in {name} was read as {given['answer']!r}, not as text. Put it in quotes.")
    ask, answer = (as_text(given.get(key) or "", f"`{key}` in {name}") for key in ("ask", "answer"))
    if not ask or not answer:
        raise SparkedgeError(f"Each of {name} needs `ask`, and as `answer` the words that a right reply holds.")
    return Question(ask, answer)


def _as_check(value: object, name: str) -> str:
    check = "_".join(as_text(value, f"Each of {name}").lower().replace("-", " ").split())
    if check not in CHECKS:
        advice = suggest(check, CHECKS) or f" The checks are: {', '.join(CHECKS)}."
        raise SparkedgeError(f"{name} has '{value}', which is no check.{advice}")
    return check
