"""Questions with known answers, and the line between a weak model and a broken one."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..._shared.http import Endpoint
from ..._shared.model.answers import DAMAGE_ADVICE, ONE_TOKEN_REPEATED, Nonsense, embed
from ..._shared.model.checks import Question
from .chat import BRIEF_TOKENS, Chat, Fact, Refused, Said
from .grades import Standard

# The names are stored. No answer stands in its question, where an echo would pass for it.
KNOWN = {
    "france": Fact("What is the capital of France?", "Paris", "The capital"),
    "japan": Fact("What is the capital of Japan?", "Tokyo", "The capital"),
    "planet": Fact("What is the largest planet in the solar system?", "Jupiter", "The largest"),
}
AFTER_LONG_PROMPT, FROM_CACHE = "long prompt", "prefix cache"
LONG_PROMPT_TOKENS = 8192
OPENING = "The farmer's dog is called Pepper. "
RECALL = Fact("What is the farmer's dog called?", "Pepper", "The farmer's")
FILLER = "The river runs past the old mill. A farmer walks home. Rain falls on the hills. "
PLAIN_TEXT = Question("Monday, Tuesday, Wednesday,", "Thursday")
CACHE_ADVICE = "Try another image, leave out speculative_config, or set enable_prefix_caching to false."

# An answer gets the tokens that the engine writes in this time, and no more than the limit.
THINKING_SECONDS = 30
THINKING_TOKENS = 1024

LIKENESS = "likeness"
# A text, one that says the same, and one that does not.
TRIPLES = (
    ("A dog is running in the park.", "A dog runs through the park.", "Interest rates rose again last quarter."),
    ("How do I bake bread at home?", "How can I bake my own bread?", "The satellite reached its orbit on Friday."),
)
LEAST_MARGIN = 0.001  # Some sound models put all their similarities between 0.7 and 1.


@dataclass
class Exam:
    """One start's questions to a model that writes text."""

    chat: Chat
    standard: Standard
    context: int
    room: int  # the tokens that the chat template leaves of it
    speed: float
    right: dict[str, int] = field(default_factory=dict)
    long_prompt: tuple[Chat, str] | None = None  # the way of asking, and the text after which it was right

    def allowance(self, is_held: bool) -> int:
        """The most tokens that one answer may take. It gets more time where a miss would fail the release."""
        seconds = min(self.chat.endpoint.timeout / 4, math.inf if is_held else THINKING_SECONDS)
        return max(BRIEF_TOKENS, min(THINKING_TOKENS, self.room // 4, int(self.speed * seconds)))

    def ask_known(self) -> None:
        replies: dict[str, Said] = {}
        for name, question in KNOWN.items():
            # Thoughts can go wrong late, so the first ones are followed as far as they go.
            _, replies[name] = self._ask(name, question, follows=not replies)
            if self._has_lost(name):
                raise self._lost(name, question, replies[name])
        if not self.right:
            reject_loops(self.chat, replies.values())

    def ask_own(self, questions: Iterable[Question]) -> None:
        tokens = self.allowance(is_held=True)
        for question in questions:
            _, said = find_answer(self.chat, question, tokens, is_held=True, follows=True)
            if not question.is_answered_by(said.text):
                raise Nonsense(
                    f"Asked {question.ask!r}, the model did not say {question.answer!r} within {tokens} "
                    f"tokens. It said {said}. The question is in the model's gate.questions."
                )

    def ask_after_long_prompt(self) -> None:
        question = KNOWN["france"]
        # The engine's own count fits the prompt to any tokenizer and chat template.
        once, twice = (self.chat.say(OPENING + FILLER * times + question.ask, 1).prompt_tokens for times in (1, 2))
        length = min(LONG_PROMPT_TOKENS, self.context - min(THINKING_TOKENS, self.room // 4))
        text = OPENING + FILLER * ((length - once) // max(twice - once, 1))
        chat, said = self._ask(AFTER_LONG_PROMPT, replace(question, ask=text + question.ask))
        # A model that knows nothing may well go on with the filler.
        if self.right and ONE_TOKEN_REPEATED.fullmatch(said.text.strip()):
            raise Nonsense(f"After {said.prompt_tokens} tokens, the model only repeats itself: {said}. {DAMAGE_ADVICE}")
        if self._has_lost(AFTER_LONG_PROMPT):
            raise self._lost(AFTER_LONG_PROMPT, question, said, f" after {said.prompt_tokens} tokens")
        self.long_prompt = (chat, text) if AFTER_LONG_PROMPT in self.right else None

    def ask_from_cache(self, chat: Chat, text: str) -> None:
        """Only the same way of asking has the same prefix. The second answer is nowhere but in that prefix."""
        recall = f"recall in {min(LONG_PROMPT_TOKENS, self.context)}"  # A weak model's memory is only so long.
        for name, question in ((FROM_CACHE, KNOWN["france"]), (recall, RECALL)):
            is_held = name == FROM_CACHE or self.standard.holds(name)
            tokens = self.allowance(is_held) if is_held else BRIEF_TOKENS
            said = chat.ask(replace(question, ask=text + question.ask), tokens)
            if question.is_answered_by(said.text):
                self.right[name] = said.tokens
            elif name == FROM_CACHE or (is_held and not said.is_thinking):
                raise Nonsense(
                    f"Asked {question.ask!r} after {said.prompt_tokens} tokens that it had read before, "
                    f"the model should say {question.answer!r}, and says {said}. {CACHE_ADVICE}"
                )

    def _ask(self, name: str, question: Question, follows: bool = False) -> tuple[Chat, Said]:
        is_held = self.standard.holds(name)
        chat, said = find_answer(self.chat, question, self.allowance(is_held), is_held, follows)
        if question.is_answered_by(said.text):
            self.right[name] = said.tokens
        return chat, said

    def _has_lost(self, name: str) -> bool:
        return self.standard.holds(name) and name not in self.right

    def _lost(self, name: str, question: Question, said: Said, when: str = "") -> Nonsense:
        return lost_answer(question, said, when, was_shown=self.standard.has_shown(name))


def find_answer(chat: Chat, question: Question, tokens: int, is_held: bool, follows: bool = False) -> tuple[Chat, Said]:
    """The right reply and the way of asking that got it, or else the model's longest reply.

    Thoughts that have not ended may be slow or may be junk. Sound weights also know the answer without them.
    """
    said = chat.ask(question)
    if follows and said.is_thinking and said.tokens < tokens:
        said = chat.ask(question, tokens)
    if question.is_answered_by(said.text):
        return chat, said
    # With no reasoning parser, thoughts may look like any long reply. But plain text would hide a wrong chat template.
    may_go_on = said.is_thinking or (said.is_cut_off and is_held)
    for other, applies in ((chat.without_thinking, may_go_on), (replace(chat, is_plain=True), said.is_thinking)):
        with suppress(Refused):
            if applies and question.is_answered_by((direct := other.ask(question)).text):
                return other, direct
    if may_go_on and said.tokens < tokens:
        said = chat.ask(question, tokens)
    return chat, said


def ask_briefly(chat: Chat, right: dict[str, int]) -> None:
    """The idle check, and the short gate. A sound engine is done at its first right answer."""
    known = [name for name in KNOWN if name in right]
    held_to = [name for name in known if right[name] <= BRIEF_TOKENS] or known
    replies = []
    for name in held_to or KNOWN:
        question = KNOWN[name]
        said = find_answer(chat, question, 2 * right[name] + BRIEF_TOKENS, True)[1] if known else chat.ask(question)
        if question.is_answered_by(said.text) or not (known or said.loops):
            return
        replies.append(said)
    if known:
        raise lost_answer(KNOWN[held_to[0]], replies[0])
    reject_loops(chat, replies)


def reject_loops(chat: Chat, replies: Iterable[Said]) -> None:
    """A sound base model may loop at every question, and a sound chat model in plain text. Neither does both."""
    if all(said.loops for said in replies):
        said = chat.complete(PLAIN_TEXT.ask, 2 * BRIEF_TOKENS)
        if said.loops and not PLAIN_TEXT.is_answered_by(said.text):
            raise Nonsense(f"Whatever it is asked, the model only repeats itself: {said}. {DAMAGE_ADVICE}")


def lost_answer(question: Question, said: Said, when: str = "", was_shown: bool = True) -> Nonsense:
    verb = "used to" if was_shown else "is known to"
    return Nonsense(
        f"Asked {question.ask!r}{when}, the model {verb} say {question.answer!r}, and now says {said}. {DAMAGE_ADVICE}"
    )


def tell_like_from_unlike(endpoint: Endpoint, model: str) -> None:
    for texts in TRIPLES:
        first, *others = (embed(endpoint, model, text) for text in texts)
        like, unlike = (_cosine(first, other) for other in others)
        if like - unlike < LEAST_MARGIN:
            raise Nonsense(
                f"The embeddings do not tell like from unlike: {texts[0]!r} is {like:.3f} like {texts[1]!r}, "
                f"and {unlike:.3f} like {texts[2]!r}. {DAMAGE_ADVICE}"
            )


def _cosine(one: list[float], other: list[float]) -> float:
    return sum(a * b for a, b in zip(one, other)) / (math.hypot(*one) * math.hypot(*other))
