"""The gate's requests to a model that writes text. Each has a limit in tokens."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from ..._shared.model.checks import Question
from .release import Release

BRIEF_TOKENS = 24
# A phrase three times or more, and then perhaps the start of it again.
LOOP = re.compile(r"(.+?)\1{2,}", re.DOTALL)
LOOP_SHARE = 0.7
# Each family's chat template has its own word for it, and passes over the others.
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}, "reasoning_effort": "low"}


class Refused(SparkedgeError):
    """The engine, or its chat template, does not take the request."""


@dataclass(frozen=True)
class Fact(Question):
    lead: str  # Begins its answer in plain text. It stops early, since an engine may get only its first token right.


@dataclass(frozen=True)
class Said:
    reasoning: str
    content: str
    is_cut_off: bool
    calls: tuple[dict[str, Any], ...] = ()
    prompt_tokens: int = 0
    tokens: int = 0

    @property
    def text(self) -> str:
        return f"{self.reasoning} {self.content}"

    @property
    def loops(self) -> bool:
        """Whether it ran to its limit with little but one token or phrase, or with nothing that can be read."""
        text = "".join(self.text.split())
        longest = max((len(loop[0]) for loop in LOOP.finditer(text)), default=0)
        return self.is_cut_off and longest >= LOOP_SHARE * len(text)

    @property
    def is_thinking(self) -> bool:
        """Whether the limit came before its answer. That is neither right nor wrong."""
        return self.is_cut_off and bool(self.reasoning) and not self.content and not self.loops

    def __str__(self) -> str:
        if self.is_thinking:
            return f"nothing after {self.tokens} tokens of thinking, which begin {self.reasoning.strip()[:120]!r}"
        calls = " ".join("{name}({arguments})".format(**call["function"]) for call in self.calls)
        return repr((calls or self.content or self.reasoning).strip()[:120])


@dataclass(frozen=True)
class Chat:
    endpoint: Endpoint
    model: str
    may_think: bool = True
    is_plain: bool = False  # `ask` goes round the chat template, for a model that thinks whatever it is told
    is_basic: bool = False  # it uses only what every engine has: chat, with no stop that is kept and no forced call

    @classmethod
    def of(cls, endpoint: Endpoint, release: Release) -> Chat:
        return cls(endpoint, release.name, is_basic=not release.entry.kind.is_native)

    @property
    def without_thinking(self) -> Chat:
        return replace(self, may_think=False)

    def say(self, text: str, max_tokens: int, *later_turns: object, **options: object) -> Said:
        messages = [{"role": "user", "content": text}, *later_turns]
        options.update({} if self.may_think else NO_THINKING)
        return self._request("/v1/chat/completions", messages=messages, max_tokens=max_tokens, **options)

    def ask(self, question: Question, max_tokens: int = BRIEF_TOKENS) -> Said:
        # It ends at the answer, which a thinking model comes to long before the end of its thoughts.
        ending = {} if self.is_basic else {"stop": [question.answer], "include_stop_str_in_output": True}
        if self.is_plain:
            lead = question.lead if isinstance(question, Fact) else "The answer is"
            return self.complete(f"{question.ask}\n{lead}", BRIEF_TOKENS, **ending)
        return self.say(question.ask, max_tokens, **ending)

    def complete(self, text: str, max_tokens: int, **options: object) -> Said:
        if self.is_basic:
            return self.say(text, max_tokens, **options)
        return self._request("/v1/completions", prompt=text, max_tokens=max_tokens, **options)

    def _request(self, route: str, **body: object) -> Said:
        response = self.endpoint.request(route, {"model": self.model, "temperature": 0, **body})
        if response.status != HTTPStatus.OK:
            kind = Refused if response.status == HTTPStatus.BAD_REQUEST else SparkedgeError
            raise kind(f"{self.endpoint.url}{route} answered {response.status}: {response.text.strip()[:500]}")
        reply = response.json()
        choice = reply["choices"][0]
        message = choice.get("message") or {}
        # With no reasoning parser, the thoughts stand in the content.
        thoughts, _, content = (message.get("content") or choice.get("text") or "").rpartition("</think>")
        content, _, open_thoughts = content.partition("<think>")
        return Said(
            reasoning=(message.get("reasoning") or message.get("reasoning_content") or "") + thoughts + open_thoughts,
            content=content.strip(),
            is_cut_off=choice["finish_reason"] == "length",
            calls=tuple(message.get("tool_calls") or ()),
            prompt_tokens=reply["usage"]["prompt_tokens"],
            tokens=reply["usage"]["completion_tokens"],
        )
