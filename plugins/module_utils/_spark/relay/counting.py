"""A request's tokens, from the `usage` in its answer. Each API has its own words for them."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._usage.ledger import Counts, Visit


@dataclass(eq=False)
class Answer(Visit):
    guessed_prompt: int = 0  # for an answer that is cut off before its usage. 0 where a request generates nothing
    is_taken: bool = True  # until the engine refuses it
    events: int = 0
    usage: dict[str, Any] = field(default_factory=dict)

    def read(self, text: bytes) -> bool:
        """Note a whole answer or one event of a stream. True if it holds its usage and nothing else."""
        self.events += 1
        if b'"usage"' in text:
            with suppress(AttributeError, ValueError):
                document = json.loads(text)
                usage = (document.get("response") or document.get("message") or document).get("usage") or {}
                self.usage.update({name: value for name, value in usage.items() if value})
                return bool(usage) and document.get("choices") == []
        return False

    def counts(self) -> Counts:
        if not self.is_taken:
            return 0, 0, 0, 0
        usage = self.usage
        details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
        # Anthropic's input_tokens leave out what the cache has held.
        held, stored = (_count(usage, f"cache_{kind}_input_tokens") for kind in ("read", "creation"))
        prompt = _count(usage, "prompt_tokens", "input_tokens") + held + stored
        completion = _count(usage, "completion_tokens", "output_tokens")
        guessed_completion = self.events if self.guessed_prompt else 0
        return (
            1,
            prompt or self.guessed_prompt,
            completion or guessed_completion,
            held or _count(details, "cached_tokens"),
        )


def _count(usage: object, *names: str) -> int:
    found = (usage.get(name) for name in names) if isinstance(usage, dict) else ()
    return next((count for count in found if isinstance(count, int) and count > 0), 0)
