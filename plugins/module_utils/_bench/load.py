"""One run of vLLM's own `vllm bench serve`, from a second container of the engine's image."""

from __future__ import annotations

import re
import secrets
from dataclasses import dataclass

from .._errors import SparkedgeError
from .._image.container import ANSWER
from .._model.task import Task
from .._model.wire import Wire
from .watch import Extremes

# The key arrives on standard input, so it is in no process's arguments and in no container's configuration.
SCRIPT = f"""
read -r OPENAI_API_KEY && export OPENAI_API_KEY &&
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


@dataclass(frozen=True)
class Load:
    streams: int
    rounds: int
    prompt_tokens: int
    output_tokens: int

    @property
    def requests(self) -> int:
        return self.streams * self.rounds

    def within(self, context: int) -> Load:
        """The same load, with both lengths cut in proportion where they would not fit the model."""
        share = min(1.0, CONTEXT_SHARE * context / (self.prompt_tokens + self.output_tokens))
        prompt, output = (min(n, max(1, int(n * share))) for n in (self.prompt_tokens, self.output_tokens))
        return Load(self.streams, self.rounds, prompt, output)

    def command(self, task: Task, url: str, model: str, tokenizer: str, trust_remote_code: bool) -> list[str]:
        kind = [*task.benchmark, *([f"--random-output-len={self.output_tokens}"] if task.generates else [])]
        return [
            *("sh", "-c", SCRIPT, "bench", *kind, f"--base-url={url}", f"--model={model}", f"--tokenizer={tokenizer}"),
            *("--dataset-name=random", f"--random-input-len={self.prompt_tokens}", "--disable-tqdm"),
            *(f"--num-prompts={self.requests}", f"--max-concurrency={self.streams}"),
            # With a fixed seed, a second run would find its prompts in the prefix cache.
            f"--seed={secrets.randbelow(2**31)}",
            *(["--trust-remote-code"] if trust_remote_code else []),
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
        return Run(
            model=model,
            streams=self.streams,
            requests=self.requests,
            prompt_tokens=self.prompt_tokens,
            output_tokens=self.output_tokens,
            tokens_per_second=round(throughput, 1),
            first_token_ms=None if first_token is None else round(first_token),
            lowest_available_gib=round(seen.lowest_available_gib, 1),
            fault=seen.stuck_clock,
        )
