"""What to type into each client. The key is always a reference to a variable, never its value."""

from __future__ import annotations

import json
from collections.abc import Sequence
from shlex import quote

from ..._shared.model.task import GENERATE
from ..._shared.model.wire import Wire
from .shapes import ANTHROPIC, CLAUDE_CODE, CODEX, OPENAI, OPENCODE

KEY = "SPARKEDGE_API_KEY"
AGENT_OUTPUT_TOKENS = 32000
# An agent's own instructions and tools take 10,000 to 25,000 tokens before the work begins.
AGENT_CONTEXT_TOKENS = 65536


def client_settings(url: str, model: str, context: int | None) -> dict[str, list[str]]:
    """Lines for a shell, or after a first line that names a file, that file's text."""
    base, key, pass_model = quote(url + "/v1"), f'"${KEY}"', f"# and pass model={json.dumps(model)}"
    return {
        OPENAI: [*_exports(OPENAI_BASE_URL=base, OPENAI_API_KEY=key), pass_model],
        ANTHROPIC: [*_exports(ANTHROPIC_BASE_URL=quote(url), ANTHROPIC_API_KEY=key), pass_model],
        CLAUDE_CODE: _claude_code(url, model, context),
        CODEX: _codex(url, model, context),
        OPENCODE: _opencode(url, model, context),
        "aider": [*_exports(OPENAI_API_BASE=base, OPENAI_API_KEY=key), f"aider --model {quote('openai/' + model)}"],
        "Open WebUI": [
            *_exports(OPENAI_API_BASE_URL=base, OPENAI_API_KEY=key),
            "# After its first start, enter the address and the key under Admin Settings, Connections.",
        ],
    }


def first_choice(models: Sequence[Wire]) -> Wire:
    """Of a card's models, the first that can chat."""
    return max(models, key=lambda model: model["task"] == GENERATE.name, default={})


def context_warning(model: str, context: int | None) -> str | None:
    if context is None or context >= AGENT_CONTEXT_TOKENS:
        return None
    return (
        f"{model} has a context of {context:,} tokens, and a coding agent needs {AGENT_CONTEXT_TOKENS:,} or more: "
        f"Claude Code asks for {AGENT_OUTPUT_TOKENS:,} of output on top of its long instructions. Its settings here "
        f"ask for {_output_tokens(context):,}. For real work, raise max_model_len or use a long-context profile."
    )


def _exports(**variables: object) -> list[str]:
    return [f"export {name}={value}" for name, value in variables.items()]


def _output_tokens(context: int) -> int:
    return min(AGENT_OUTPUT_TOKENS, context // 4)


def _claude_code(url: str, model: str, context: int | None) -> list[str]:
    return _exports(
        ANTHROPIC_BASE_URL=quote(url),
        ANTHROPIC_AUTH_TOKEN=f'"${KEY}"',
        **{f"ANTHROPIC_DEFAULT_{tier}_MODEL": quote(model) for tier in ("FABLE", "OPUS", "SONNET", "HAIKU")},
        # vLLM 0.21 refuses a later system turn, and a newer one moves it to the front, which spoils the prefix cache.
        # Chat templates know other levels of effort than Claude's, and nothing of its references to tools.
        CLAUDE_CODE_MODEL_CAPABILITIES="-mid_conv_system,-effort",
        CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS=1,
        CLAUDE_CODE_DISABLE_1M_CONTEXT=1,
        **(
            {"CLAUDE_CODE_MAX_CONTEXT_TOKENS": context, "CLAUDE_CODE_MAX_OUTPUT_TOKENS": _output_tokens(context)}
            if context
            else {}
        ),
    )


def _codex(url: str, model: str, context: int | None) -> list[str]:
    return [
        "# ~/.codex/config.toml",
        f"model = {json.dumps(model)}",
        'model_provider = "sparkedge"',
        *([f"model_context_window = {context}"] if context else []),
        'web_search = "disabled"',
        "[model_providers.sparkedge]",
        'name = "sparkedge"',
        f"base_url = {json.dumps(url + '/v1')}",
        f'env_key = "{KEY}"',
        'wire_api = "responses"',
    ]


def _opencode(url: str, model: str, context: int | None) -> list[str]:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": f"{{env:{KEY}}}"},
        "models": {model: {"limit": {"context": context, "output": _output_tokens(context)}} if context else {}},
    }
    text = json.dumps({"model": f"sparkedge/{model}", "provider": {"sparkedge": provider}}, indent=2)
    return ["// ~/.config/opencode/opencode.json", *text.splitlines()]
