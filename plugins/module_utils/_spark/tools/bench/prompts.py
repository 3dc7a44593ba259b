"""Real requests for the benchmark. A draft can guess the next words of an answer to these, but not to random tokens."""

from __future__ import annotations

import json
from itertools import product

RANDOM = "random"
SILENCE = "silence"  # all that a speech model gets
# vLLM's ShareGPT reader needs no optional package, but drops a prompt that passes 2,048 tokens with its answer.
PROMPT_TOKENS = 128  # room for the longest, in a chat template
MOST_OUTPUT_TOKENS = 2048 - PROMPT_TOKENS

_PROGRAMS = (
    "a cache that drops its least recently used entry when it is full",
    "a parser for CSV text whose fields may hold quotes, commas and line breaks",
    "a rate limiter that keeps a bucket of tokens for each client",
    "a search for the shortest route between two stations of a railway",
    "a tool that reads a web server's log and lists the ten slowest pages",
    "a calculator for expressions with brackets and the four basic operators",
    "a function that merges overlapping meetings and finds the free hours of a day",
    "a pool of workers that retries a failed job after longer and longer pauses",
)
_LANGUAGES = ("Python", "TypeScript", "Go", "Rust", "Java", "C++")
_SUBJECTS = (
    "how a harbour town changed when its ferry stopped running",
    "why bread rises, and what goes wrong in a cold kitchen",
    "the first winter of a family that has taken over an orchard",
    "how sailors found their position before there were satellites",
    "whether a small city should close its centre to cars",
    "what a night shift in a hospital is like for a new nurse",
    "how a river shapes its valley over ten thousand years",
    "learning to play the cello at the age of sixty",
)
_FORMS = ("an essay", "a short story", "a letter to a friend", "a radio talk", "a magazine article", "a dialogue")

TEXTS = {
    "code": [
        f"Write {program}, in {language}. Give the whole code with its error handling, and then unit tests for it."
        for program, language in product(_PROGRAMS, _LANGUAGES)
    ],
    "prose": [
        f"Write {form} of about a thousand words on {subject}. Use full paragraphs and concrete details."
        for subject, form in product(_SUBJECTS, _FORMS)
    ],
}
KINDS = (RANDOM, *TEXTS)


def as_sharegpt(kind: str) -> str:
    """The reader wants an answer after each prompt, and uses only its length, which a flag replaces."""
    return json.dumps([{"conversations": [{"value": prompt}, {"value": "-"}]} for prompt in TEXTS[kind]])
