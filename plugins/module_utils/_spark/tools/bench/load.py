"""One run of vLLM's own `vllm bench serve`, from a second container of the engine's image."""

from __future__ import annotations

import re
import secrets
from dataclasses import dataclass, replace

from ...._shared.errors import SparkedgeError
from ...._shared.model.task import Task
from ...._shared.model.wire import Wire
from ...image.container import ANSWER
from .prompts import MOST_OUTPUT_TOKENS, PROMPT_TOKENS, RANDOM, as_sharegpt
from .watch import Extremes

PROMPTS_FILE = "/tmp/prompts.json"  # in the container
# The key arrives on standard input, so it is in no process's arguments and in no container's configuration.
SCRIPT = f"""
read -r OPENAI_API_KEY && export OPENAI_API_KEY && cat > {PROMPTS_FILE} &&
vllm bench serve "$@" --save-result --result-dir /tmp --result-filename result.json &&
printf '\\n{ANSWER}' && cat /tmp/result.json
"""
# Random tokens grow a little when they are turned into text and back.
CONTEXT_SHARE = 0.9


@dataclass(frozen=True)
class Run:
    model: str
    streams: int
    requests: int
    prompt_tokens: int
    output_tokens: int
    tokens_per_second: float
    first_token_ms: int | None
    lowest_available_gib: float
    fault: str | None
    prompts: str = RANDOM
    requests_per_second: float | None = None
    accepted_percent: float | None = None  # of the tokens that a draft proposed


@dataclass(frozen=True)
class Load:
    streams: int
    rounds: int
    prompt_tokens: int
    output_tokens: int
    prompts: str = RANDOM

    @property
    def requests(self) -> int:
        return self.streams * self.rounds

    def within(self, context: int) -> Load:
        """The same load, with both lengths cut in proportion where they would not fit the model."""
        if self.prompts != RANDOM:  # A text is never cut, so the answer alone makes room.
            output = max(1, min(self.output_tokens, MOST_OUTPUT_TOKENS, context - PROMPT_TOKENS))
            return replace(self, output_tokens=output)
        share = min(1.0, CONTEXT_SHARE * context / (self.prompt_tokens + self.output_tokens))
        prompt, output = (min(n, max(1, int(n * share))) for n in (self.prompt_tokens, self.output_tokens))
        return replace(self, prompt_tokens=prompt, output_tokens=output)

    def stdin(self, key: str) -> str:
        return f"{key}\n{'' if self.prompts == RANDOM else as_sharegpt(self.prompts)}"

    def command(self, task: Task, url: str, model: str, tokenizer: str, trust_remote_code: bool) -> list[str]:
        kind = self._random_flags(task) if self.prompts == RANDOM else self._text_flags()
        return [
            *("sh", "-c", SCRIPT, "bench", *kind, f"--base-url={url}", f"--model={model}", f"--tokenizer={tokenizer}"),
            *(f"--num-prompts={self.requests}", f"--max-concurrency={self.streams}", "--disable-tqdm"),
            *(["--trust-remote-code"] if trust_remote_code else []),
        ]

    def _random_flags(self, task: Task) -> list[str]:
        return [
            # A task that needs another dataset names it, and the later flag wins.
            *("--dataset-name=random", *task.benchmark, f"--random-input-len={self.prompt_tokens}"),
            *([f"--random-output-len={self.output_tokens}"] if task.generates else []),
            # With a fixed seed, a second run would find its prompts in the prefix cache.
            f"--seed={secrets.randbelow(2**31)}",
        ]

    def _text_flags(self) -> list[str]:
        """An answer may end early, since a model that is forced on repeats itself, which flatters a draft."""
        return [
            *("--backend=openai-chat", "--endpoint=/v1/chat/completions", "--dataset-name=sharegpt"),
            *(f"--dataset-path={PROMPTS_FILE}", f"--sharegpt-output-len={self.output_tokens}"),
        ]

    def figures(self, model: str, result: Wire, seen: Extremes) -> Run:
        """What matters in vLLM's result. It reports failed requests and still exits with 0."""
        if result["completed"] < self.requests:
            # Each error is a status line, or a traceback that ends in its cause.
            errors = dict.fromkeys(re.findall(r"(?m)^(?:Error \d+: (?!Traceback)|[\w.]+Error: )(.+)", result["output"]))
            raise SparkedgeError(
                f"Only {result['completed']} of {self.requests} requests at {self.streams} streams were answered, so "
                f"there is no figure. {' '.join(errors)[:500]} Run the playbook status.yml."
            )
        throughput = result["output_throughput" if self.output_tokens else "total_token_throughput"]
        first_token = result.get("median_ttft_ms") if self.output_tokens else None
        accepted = result.get("spec_decode_acceptance_rate")
        prompt, output = self.prompt_tokens, self.output_tokens
        if self.prompts != RANDOM:
            prompt, output = (round(result[f"total_{side}_tokens"] / self.requests) for side in ("input", "output"))
        return Run(
            model=model,
            streams=self.streams,
            requests=self.requests,
            prompt_tokens=prompt,
            output_tokens=output,
            tokens_per_second=round(throughput, 1),
            first_token_ms=None if first_token is None else round(first_token),
            lowest_available_gib=round(seen.lowest_available_gib, 1),
            fault=seen.stuck_clock,
            prompts=self.prompts,
            requests_per_second=round(result["request_throughput"], 2),
            accepted_percent=None if accepted is None else round(accepted, 1),
        )
