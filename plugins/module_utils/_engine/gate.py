"""What an engine must do before it gets traffic. A model that has loaded may still die on its first request."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from http import HTTPStatus

from .._errors import SparkedgeError
from .._http import Endpoint
from .release import Release

LONG_PROMPT_TOKENS = 8192
ANSWER_TOKENS = 4
TOOL_NAME = "get_weather"
TOOL = {
    "type": "function",
    "function": {
        "name": TOOL_NAME,
        "description": "The weather in a city now.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "enum": ["Oslo", "Lima"]}},
            "required": ["city"],
        },
    },
}


def pass_gate(endpoint: Endpoint, release: Release, report: Callable[[str], None]) -> None:
    try:
        _ask(endpoint, release, report)
    except (AttributeError, LookupError, TypeError) as error:
        raise SparkedgeError(f"Its answer is not in the shape of the OpenAI API ({error!r}).") from error


def _ask(endpoint: Endpoint, release: Release, report: Callable[[str], None]) -> None:
    report("gate: first answer")
    release.task.ask(endpoint, release.name)
    if release.task.generates:
        context = int(endpoint.expect("/v1/models").json()["data"][0]["max_model_len"])
        report("gate: long prompt")
        _long_prompt(endpoint, release.name, min(LONG_PROMPT_TOKENS, context - ANSWER_TOKENS))
        if release.vllm_args.get("enable_auto_tool_choice"):
            report("gate: tool call")
            _tool_call(endpoint, release.name, min(2048, context // 4))
    status = replace(endpoint, key="").request("/v1/models").status
    if status != HTTPStatus.UNAUTHORIZED:
        raise SparkedgeError(f"A request with no key got {status}, not 401: this image does not check VLLM_API_KEY.")


def _long_prompt(endpoint: Endpoint, model: str, tokens: int) -> None:
    # Token ids give an exact length with any tokenizer, and low ones are in every vocabulary.
    prompt = [100 + position % 151 for position in range(tokens)]
    reply = endpoint.expect("/v1/completions", {"model": model, "prompt": prompt, "max_tokens": ANSWER_TOKENS})
    if not reply.json().get("choices"):
        raise SparkedgeError(f"A prompt of {tokens} tokens got no completion: {reply.text[:300]!r}")


def _tool_call(endpoint: Endpoint, model: str, max_tokens: int) -> None:
    body = {
        "model": model,
        "messages": [{"role": "user", "content": f"Call {TOOL_NAME} for Oslo."}],
        "tools": [TOOL],
        "max_tokens": max_tokens,
        "temperature": 0,
    }
    # A small model may decline to call the tool, which is no reason to roll back: then the call is forced.
    for choice in ("auto", {"type": "function", "function": {"name": TOOL_NAME}}):
        reply = endpoint.expect("/v1/chat/completions", {**body, "tool_choice": choice})
        calls = [call for item in reply.json()["choices"] for call in item["message"].get("tool_calls") or ()]
        if any(call["function"]["name"] == TOOL_NAME for call in calls):
            return
    raise SparkedgeError(f"The model made no tool call. Does tool_call_parser suit it? It said: {reply.text[:300]!r}")
