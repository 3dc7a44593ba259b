"""The bodies of OpenAI's API, filled with words that mean nothing."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

Json = dict[str, Any]

_DEFAULT_TOKENS = 16


class Generation:
    """The answer to one chat or completion request."""

    def __init__(self, request: Json, model: str, reasoning_only: bool) -> None:
        self._request = request
        self._chat = "messages" in request
        self._field = "reasoning" if reasoning_only else "content"
        self._head = {"id": f"cmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": model}
        limit = request.get("max_completion_tokens") or request.get("max_tokens")
        self._finish = "length" if limit else "stop"
        self.tokens: int = limit or _DEFAULT_TOKENS
        self.prompt_tokens = count_tokens(request["messages"] if self._chat else request["prompt"])

    def whole(self, words: Iterable[str]) -> Json:
        text = "".join(words)
        message = {"role": "assistant", "content": None, **(self._tool_calls() or {self._field: text})}
        choice = {"message": message} if self._chat else {"text": text}
        kind = "chat.completion" if self._chat else "text_completion"
        return {**self._body(kind, choice, self._finish), "usage": self._usage()}

    def chunks(self, words: Iterable[str]) -> Iterator[Json]:
        kind = "chat.completion.chunk" if self._chat else "text_completion"
        calls = self._tool_calls()
        if self._chat:
            yield self._body(kind, {"delta": {"role": "assistant", "content": "", **calls}}, None)
        for count, word in enumerate(words, start=1):
            choice = {"delta": {} if calls else {self._field: word}} if self._chat else {"text": word}
            yield self._body(kind, choice, self._finish if count == self.tokens else None)
        if (self._request.get("stream_options") or {}).get("include_usage"):
            yield {**self._head, "object": kind, "choices": [], "usage": self._usage()}

    def _body(self, kind: str, choice: Json, finish: str | None) -> Json:
        return {**self._head, "object": kind, "choices": [{"index": 0, **choice, "finish_reason": finish}]}

    def _usage(self) -> Json:
        total = self.prompt_tokens + self.tokens
        return {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.tokens, "total_tokens": total}

    def _tool_calls(self) -> Json:
        choice = self._request.get("tool_choice")
        if choice in (None, "auto", "none"):
            return {}
        tools = [tool["function"] for tool in self._request["tools"]]
        tool = next(tool for tool in tools if choice == "required" or tool["name"] == choice["function"]["name"])
        arguments = dict.fromkeys(tool.get("parameters", {}).get("required", []), "word")
        function = {"name": tool["name"], "arguments": json.dumps(arguments)}
        return {"tool_calls": [{"index": 0, "id": "call-0", "type": "function", "function": function}]}


def count_tokens(prompt: object) -> int:
    """A word is a token, and so is each ID in a list of them."""
    if isinstance(prompt, dict):
        return count_tokens(prompt.get("content") or prompt.get("text") or "")
    if isinstance(prompt, list):
        return sum(map(count_tokens, prompt))
    return len(str(prompt).split())


def embeddings(request: Json, model: str) -> Json:
    given = request["input"]
    inputs = given if isinstance(given, list) and not isinstance(given[0], int) else [given]
    data = [{"index": index, "object": "embedding", "embedding": [0.5] * 4} for index in range(len(inputs))]
    tokens = count_tokens(inputs)
    return {"object": "list", "model": model, "data": data, "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}


def error(status: int, kind: str, message: str) -> Json:
    return {"error": {"message": message, "type": kind, "param": None, "code": status}}
