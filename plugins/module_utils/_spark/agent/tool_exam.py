"""Tools as an agent uses them: the model chooses the call, and reads what comes back."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from ..._shared.model.answers import Nonsense
from .chat import Refused, Said
from .exam import Exam


def _tool(name: str, description: str, **properties: object) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


ASK, NAME, CITY = "What is the weather in Oslo now? Use a tool.", "get_weather", "Oslo"
WEATHER = _tool(NAME, "The weather in a city now.", city={"type": "string", "enum": [CITY, "Lima"]})
THINGS = "alarm branch contact event file folder invoice message note order photo task ticket"
OTHERS = [
    _tool(f"{verb}_{thing}", f"{verb.title()} one {thing}.", id={"type": "string"})
    for thing in THINGS.split()
    for verb in ("get", "create", "delete")
]
DEGREES = "17.5"
LEAST_CALL_TOKENS = 4
# In JSON, XML, Python or a family's own markup, but not in a sentence or in a copy of the schema.
CALL = re.compile(rf"""city["'\\]*\s*([:=<>]|string=)((?!enum).){{0,40}}{CITY}|{NAME}\W*(city\W*)?{CITY}""", re.DOTALL)
ADVICE = "Do tool_call_parser, reasoning_parser and the chat template suit it?"


@dataclass
class ToolExam:
    exam: Exam
    call: dict[str, Any] = field(default_factory=dict)  # the one that it made of its own accord

    def call_one(self) -> None:
        said = self._say("tool call", [WEATHER])
        if _calls_weather(said):
            self.call = said.calls[0]
        elif _has_unparsed_call(said):
            raise Nonsense(f"The model's tool call stayed in its text, where no client finds it: {said}. {ADVICE}")
        elif said.tokens >= LEAST_CALL_TOKENS and not (said.is_cut_off or said.content or said.calls):
            raise Nonsense(f"The model wrote {said.tokens} tokens, and neither a call nor an answer came out. {ADVICE}")
        self._grade("tool call", said, bool(self.call), f"Asked {ASK!r}, the model should call {NAME}")
        if not (self.call or said.is_thinking or self.exam.chat.is_basic):
            # A weak model may decline. vLLM builds a forced call without the parser, so this earns no grade.
            tokens, choice = self.exam.allowance(False), {"type": "function", "function": {"name": NAME}}
            said = self.exam.chat.say(f"Call {NAME} for {CITY}.", tokens, tools=[WEATHER], tool_choice=choice)
            if not (said.calls or said.is_thinking):
                raise Nonsense(f"The model made no tool call in {tokens} tokens: {said}. {ADVICE}")

    def choose_among_many(self) -> None:
        with _if_it_fits():
            said = self._say("many tools", [*OTHERS[:25], WEATHER, *OTHERS[25:]])
            self._grade("many tools", said, _calls_weather(said), f"Among 40 tools, the model should call {NAME}")

    def use_result(self) -> None:
        call = {"role": "assistant", "content": None, "tool_calls": [self.call]}
        result = {"role": "tool", "tool_call_id": self.call["id"], "content": f'{{"celsius": {DEGREES}}}'}
        with _if_it_fits():
            said = self._say("tool result", [WEATHER], call, result)
            is_right = DEGREES in said.text and not said.calls
            self._grade("tool result", said, is_right, f"Told of {DEGREES} degrees by a tool, the model should say so")

    def _say(self, name: str, tools: list[dict[str, Any]], *later_turns: object) -> Said:
        chat, is_held = self.exam.chat, self.exam.standard.holds(name)
        tokens = self.exam.allowance(is_held)
        said = chat.say(ASK, tokens, *later_turns, tools=tools, tool_choice="auto")
        if said.is_thinking or (is_held and said.is_cut_off):
            with suppress(Refused):
                return chat.without_thinking.say(ASK, tokens, *later_turns, tools=tools, tool_choice="auto")
        return said

    def _grade(self, name: str, said: Said, is_right: bool, duty: str) -> None:
        """Endless thoughts earn no grade. Whether they are junk is for the questions to find."""
        if is_right:
            self.exam.right[name] = said.tokens
        elif self.exam.standard.holds(name) and not said.is_thinking:
            raise Nonsense(f"{duty}, and says {said}. {ADVICE}")


@contextmanager
def _if_it_fits() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if not re.search("context (length|size)", str(error)):
            raise


def _calls_weather(said: Said) -> bool:
    first = said.calls[0]["function"] if said.calls else {}
    return first.get("name") == NAME and CITY in first["arguments"]


def _has_unparsed_call(said: Said) -> bool:
    """A wrong parser may also take the whole call for its name. Thoughts may plan one, unless nothing follows them."""
    names = " ".join(call["function"]["name"] for call in said.calls)
    text = f"{said.content} {names}".strip() or ("" if said.is_cut_off else said.reasoning)
    return NAME in text and bool(CALL.search(text))
