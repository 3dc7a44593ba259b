"""The bodies of OpenAI's API, filled with a few facts and with words that mean nothing."""

from __future__ import annotations

import json
import re
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from .faults import Faults

Json = dict[str, Any]

_DEFAULT_TOKENS = 16
_TOOL_CALL_TOKENS = 4
_TOKENS_PER_TOOL = 5
_MOST_TOKENS = 100_000
_DIMENSIONS = 64
_FACTS = {"capital of France": "Paris", "capital of Japan": "Tokyo", "largest planet": "Jupiter"}
_TOLD = re.compile(r"\A(\w[\w' ]{0,40}) is called (\w+)\..*What is \1 called", re.DOTALL | re.IGNORECASE)
_ORDER = re.compile(r"CALL (\S+) (?=\{)")


class Generation:
    """The answer to one chat or completion request.

    Of its `words`, the first `thoughts` are reasoning. Where it has a `call`, the others stand for that call.
    It calls the tool that a user names, as in `CALL Bash {"command": "ls"}`, or a weather tool when asked for the
    weather. It answers a tool's result with `The tool said:` and that result.
    """

    def __init__(self, request: Json, model: str, faults: Faults) -> None:
        self._request = request
        self._chat = "messages" in request
        self._faults = faults
        self._head = {"id": f"cmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
        limit = request.get("max_completion_tokens") or request.get("max_tokens")
        prompt = request["messages"] if self._chat else request["prompt"]
        self.prompt_tokens = count_tokens(prompt) + _TOKENS_PER_TOOL * len(request.get("tools") or ())
        self.tokens: int = limit or _DEFAULT_TOKENS  # as asked for; it may stop sooner
        may_think = (request.get("chat_template_kwargs") or {}).get("enable_thinking", True) or "must_think" in faults
        self.thoughts = faults.number("think") if self._chat and may_think else 0
        self.call: Json | None = None  # its name, and its arguments as JSON text
        self._is_calling = False
        self.words = self._script(_text(prompt))
        self._finish = "length" if len(self.words) == limit else "tool_calls" if self.call else "stop"
        if "reasoning_only" in faults:
            self.thoughts = len(self.words)
        if "bare_thoughts" in faults:
            self.thoughts = 0

    def whole(self, words: Iterable[str]) -> Json:
        said = list(words)
        parts = {"reasoning": said[: self.thoughts], "content": said[self.thoughts :]}
        texts = {name: "".join(part) for name, part in parts.items() if part}
        if self._is_calling:
            texts.pop("content", None)
        message = {"role": "assistant", "content": None, **texts, **self._tool_calls()}
        choice = {"message": message} if self._chat else {"text": "".join(said)}
        kind = "chat.completion" if self._chat else "text_completion"
        return {**self._body(kind, choice, self._finish), "usage": self._usage()}

    def chunks(self, words: Iterable[str]) -> Iterator[Json]:
        kind = "chat.completion.chunk" if self._chat else "text_completion"
        calls = self._tool_calls()
        if self._chat:
            yield self._body(kind, {"delta": {"role": "assistant", "content": "", **calls}}, None)
        for count, word in enumerate(words, start=1):
            field = "reasoning" if count <= self.thoughts else "content"
            choice = {"delta": {} if calls else {field: word}} if self._chat else {"text": word}
            yield self._body(kind, choice, self._finish if count == len(self.words) else None)
        if (self._request.get("stream_options") or {}).get("include_usage"):
            yield {**self._head, "object": kind, "choices": [], "usage": self._usage()}

    def _script(self, prompt: str) -> list[str]:
        numbers = range(min(self.tokens, _MOST_TOKENS))
        if phrase := self._faults.number("repeat"):
            return [f" word{number % phrase}" for number in numbers]
        words = [f" word{number}" for number in numbers]
        answer = self._fact(prompt)
        if self._request.get("tools") and "ramble" not in self._faults and self.thoughts < self.tokens:
            answer = self._use_tools() or answer or " ".join(words[:_TOOL_CALL_TOKENS])
        return [*words[: self.thoughts], *(f" {word}" for word in answer.split())][: self.tokens] if answer else words

    def _fact(self, prompt: str) -> str:
        faults, is_cached = self._faults, self._faults.hits_faulty_cache(f"{self._chat} {prompt}")
        if "nonsense" in faults and self.prompt_tokens > faults.number("nonsense"):
            return ""
        if (is_cached and "bad_cache" in faults) or (not self._chat and "chat_only" in faults):
            return ""
        if not is_cached and (told := _TOLD.search(prompt)):
            return told[2]
        return next((answer for topic, answer in _FACTS.items() if topic in prompt), "")

    def _use_tools(self) -> str:
        """Makes the call, if one is due, and returns the text that it takes."""
        messages, choice = self._request["messages"], self._request.get("tool_choice") or "auto"
        turn = list(takewhile(lambda message: message["role"] != "assistant", reversed(messages)))
        results = [message for message in turn if message["role"] == "tool"]
        if results and "refuse_result" in self._faults:
            raise ValueError("Conversation roles must alternate user/assistant.")
        if results and "ignore_result" not in self._faults:
            return f"The tool said: {_text(results)}"
        asked = _text([message for message in (messages if results else turn) if message["role"] == "user"])
        tools = [tool["function"] for tool in self._request["tools"] if "function" in tool]
        declines = "decline" in self._faults and len(tools) > self._faults.number("decline")
        if choice == "none" or (choice == "auto" and declines) or not (call := _choose(tools, choice, asked)):
            return ""
        if choice == "auto" and "wrong_parser" in self._faults:
            return f'<tool_call>{{"name": "{call["name"]}", "arguments": {call["arguments"]}}}</tool_call>'
        self.call = None if choice == "auto" and "greedy_parser" in self._faults else call
        self._is_calling = True
        return "call " * _TOOL_CALL_TOKENS

    def _body(self, kind: str, choice: Json, finish: str | None) -> Json:
        return {**self._head, "object": kind, "choices": [{"index": 0, **choice, "finish_reason": finish}]}

    def _usage(self) -> Json:
        total = self.prompt_tokens + len(self.words)
        return {"prompt_tokens": self.prompt_tokens, "completion_tokens": len(self.words), "total_tokens": total}

    def _tool_calls(self) -> Json:
        call = {"index": 0, "id": "call-0", "type": "function", "function": self.call}
        return {"tool_calls": [call]} if self.call else {}


def _choose(tools: list[Json], choice: str | Json, asked: str) -> Json | None:
    if (order := _ORDER.search(asked)) and any(tool["name"] == order[1] for tool in tools):
        arguments, _ = json.JSONDecoder().raw_decode(asked, order.end())
        return {"name": order[1], "arguments": json.dumps(arguments)}
    if isinstance(choice, dict):
        tools = [tool for tool in tools if tool["name"] == choice["function"]["name"]]
    elif choice == "auto":
        tools = [tool for tool in tools if "weather" in tool["name"] and "weather" in asked]
    if not tools:
        return None
    schema = tools[0].get("parameters", {})
    arguments = {
        name: schema.get("properties", {}).get(name, {}).get("enum", ["word"])[0] for name in schema.get("required", [])
    }
    return {"name": tools[0]["name"], "arguments": json.dumps(arguments)}


def _text(prompt: object) -> str:
    if isinstance(prompt, dict):
        return _text(prompt.get("content") or prompt.get("text") or "")
    return " ".join(map(_text, prompt)) if isinstance(prompt, list) else str(prompt)


def count_tokens(prompt: object) -> int:
    """A word is a token, and so is each ID in a list of them."""
    return len(_text(prompt).split())


def embeddings(request: Json, model: str, faults: Faults) -> Json:
    given = request["input"]
    inputs = given if isinstance(given, list) and not isinstance(given[0], int) else [given]
    vectors = [_word_counts("" if "nonsense" in faults else str(text)) for text in inputs]
    data = [{"index": index, "object": "embedding", "embedding": vector} for index, vector in enumerate(vectors)]
    tokens = count_tokens(inputs)
    return {"object": "list", "model": model, "data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}


def _word_counts(text: str) -> list[float]:
    """Texts that share words get similar vectors."""
    places = [zlib.crc32(word.encode()) % _DIMENSIONS for word in text.lower().split()]
    return [places.count(place) + 0.5 for place in range(_DIMENSIONS)]


def error(status: int, kind: str, message: str) -> Json:
    return {"error": {"message": message, "type": kind, "param": None, "code": status}}
