"""What an engine must do before it gets traffic. A model that has loaded may still die, or talk nonsense."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from ..._shared.model.answers import Nonsense
from ..._shared.model.checks import (
    IDLE_CHECK,
    LONG_PROMPT,
    MANY_TOOLS,
    PREFIX_CACHE,
    QUESTIONS,
    SIMILARITY,
    TOOL_CALL,
    TOOL_RESULT,
    WARM_UP,
)
from ..._shared.model.task import EMBED
from .adapters import ask_adapters
from .chat import BRIEF_TOKENS, Chat, Refused
from .exam import KNOWN, LIKENESS, Exam, ask_briefly, tell_like_from_unlike
from .grades import Grades, Standard, find_grades, has_passed, keep_grades, standard_for
from .release import Release
from .speed import measure_speed
from .tool_exam import ToolExam
from .warm_up import warm_up

LEAST_ROOM = 128  # tokens of context beside the chat template, below which no question fits
ASSUMED_CONTEXT = 1024  # for an engine that does not tell its own


def pass_gate(endpoint: Endpoint, release: Release, report: Callable[[str], None], is_trial: bool = False) -> None:
    """A release that has passed before gets a short one. A trial always gets all of it, and leaves no grades."""
    with _openai_shapes():
        report("gate: first answer")
        release.task.ask(endpoint, release.name)
        ask_adapters(endpoint, release, report)
        gate, is_new = _Gate(endpoint, release, report), is_trial or not has_passed(release)
        grades = gate.judge(standard_for(release)) if is_new else gate.recall(find_grades(release) or Grades())
    # Sampling can kill an engine, which must not keep down a release that has served without this step.
    if release.task.generates and (is_new or grades.is_warmed_up):
        grades = replace(grades, is_warmed_up=gate.check(WARM_UP, partial(warm_up, endpoint, release)))
    status = replace(endpoint, key="").request("/v1/models").status
    if status != HTTPStatus.UNAUTHORIZED:
        raise SparkedgeError(f"A request with no key got {status}, not 401: this image does not check VLLM_API_KEY.")
    if is_new and not is_trial:
        keep_grades(release, grades)


def find_nonsense(endpoint: Endpoint, release: Release) -> str:
    """What is wrong with an idle engine's answers, if anything. To give none is a matter for the hang detector."""
    grades, waived = find_grades(release), release.entry.gate.waive
    if grades is None or IDLE_CHECK in waived:
        return ""
    with suppress(SparkedgeError), _openai_shapes():
        try:
            if LIKENESS in grades.right and SIMILARITY not in waived:
                tell_like_from_unlike(endpoint, release.name)
            elif release.task.generates and QUESTIONS not in waived:
                ask_briefly(Chat.of(endpoint, release), grades.right)
            else:
                release.task.ask(endpoint, release.name)
        except Nonsense as error:
            return str(error)
    return ""


@dataclass(frozen=True)
class _Gate:
    endpoint: Endpoint
    release: Release
    report: Callable[[str], None]

    def judge(self, standard: Standard) -> Grades:
        if self.release.task.generates:
            return self._judge_text(standard)
        if self.release.task is not EMBED:
            return Grades()
        return standard.grades.after({LIKENESS: 0} if self.check(SIMILARITY, self._compare) else {})

    def recall(self, grades: Grades) -> Grades:
        """It may be all that the host has, so only plain nonsense keeps it down."""
        if LIKENESS in grades.right:
            self.check(SIMILARITY, self._compare)
        elif self.release.task.generates:
            self.check(QUESTIONS, partial(self._ask_again, grades))
        return grades

    def _ask_again(self, grades: Grades) -> None:
        presumed = dict.fromkeys(KNOWN if self.release.entry.gate.capable else (), BRIEF_TOKENS)
        with suppress(Refused):  # No question fits its context.
            ask_briefly(Chat.of(self.endpoint, self.release), grades.right or presumed)

    def _compare(self) -> None:
        tell_like_from_unlike(self.endpoint, self.release.name)

    def _judge_text(self, standard: Standard) -> Grades:
        chat, earlier = Chat.of(self.endpoint, self.release), standard.grades
        context = int(self.endpoint.expect("/v1/models").json()["data"][0]["max_model_len"] or ASSUMED_CONTEXT)
        room = context - chat.say("Hello", 1).prompt_tokens
        exam = Exam(chat, standard, context, room, measure_speed(chat, earlier.best_tokens_per_second))
        if room >= LEAST_ROOM:
            self.check(QUESTIONS, exam.ask_known)
            self.check(LONG_PROMPT, exam.ask_after_long_prompt)
        flags = self.release.vllm_args
        if exam.long_prompt and flags.get("enable_prefix_caching", True):
            self.check(PREFIX_CACHE, partial(exam.ask_from_cache, *exam.long_prompt))
        if self.release.entry.gate.questions:
            self.report("gate: your questions")
            exam.ask_own(self.release.entry.gate.questions)
        if self.release.entry.kind.calls_tools(flags):
            tools = ToolExam(exam)
            self.check(TOOL_CALL, tools.call_one)
            if tools.call:
                self.check(MANY_TOOLS, tools.choose_among_many)
                self.check(TOOL_RESULT, tools.use_result)
        return earlier.after(exam.right, exam.speed)

    def check(self, name: str, run: Callable[[], None]) -> bool:
        """False where the user has waived it."""
        if name in self.release.entry.gate.waive:
            return False
        self.report(f"gate: {name.replace('_', ' ')}")
        try:
            run()
        except (Nonsense, Refused) as error:
            raise Nonsense(f"{error} If the model is sound, give it `gate: {{waive: [{name}]}}`.") from error
        return True


@contextmanager
def _openai_shapes() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError) as error:
        raise SparkedgeError(f"Its answer is not in the shape of the OpenAI API ({error!r}).") from error
