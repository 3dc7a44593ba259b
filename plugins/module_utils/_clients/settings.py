"""What to type into each client. The key is always a reference to a variable, never its value."""

from __future__ import annotations

import json
from shlex import quote

from .shapes import ANTHROPIC, CLAUDE_CODE, CODEX, OPENAI

KEY = "SPARKEDGE_API_KEY"
AGENT_OUTPUT_TOKENS = 32000
# An agent's own instructions and tools take 10,000 to 25,000 tokens before the work begins.
AGENT_CONTEXT_TOKENS = 65536


def client_settings(client: str, url: str, model: str, context: int | None) -> list[str]:
    if client == OPENAI:
        return [f"export OPENAI_BASE_URL={quote(url + '/v1')}", f'export OPENAI_API_KEY="${KEY}"', _pass_model(model)]
    if client == ANTHROPIC:
        return [f"export ANTHROPIC_BASE_URL={quote(url)}", f'export ANTHROPIC_API_KEY="${KEY}"', _pass_model(model)]
    return {CLAUDE_CODE: _claude_code, CODEX: _codex}[client](url, model, context)


def context_warning(model: str, context: int | None) -> str | None:
    if context is None or context >= AGENT_CONTEXT_TOKENS:
        return None
    return (
        f"{model} has a context of {context:,} tokens, and a coding agent needs {AGENT_CONTEXT_TOKENS:,} or more: "
        f"Claude Code asks for {AGENT_OUTPUT_TOKENS:,} of output on top of its long instructions. Its settings here "
        f"ask for {_output_tokens(context):,}. For real work, raise max_model_len or use a long-context profile."
    )


def _pass_model(model: str) -> str:
    return f"# and pass model={json.dumps(model)}"


def _output_tokens(context: int) -> int:
    return min(AGENT_OUTPUT_TOKENS, context // 4)


def _claude_code(url: str, model: str, context: int | None) -> list[str]:
    lines = [f"export ANTHROPIC_BASE_URL={quote(url)}", f'export ANTHROPIC_AUTH_TOKEN="${KEY}"']
    lines += [f"export ANTHROPIC_DEFAULT_{tier}_MODEL={quote(model)}" for tier in ("OPUS", "SONNET", "HAIKU")]
    if context:
        lines.append(f"export CLAUDE_CODE_MAX_CONTEXT_TOKENS={context}")
        lines.append(f"export CLAUDE_CODE_MAX_OUTPUT_TOKENS={_output_tokens(context)}")
    return lines


def _codex(url: str, model: str, context: int | None) -> list[str]:
    return [
        "# ~/.codex/config.toml",
        f"model = {json.dumps(model)}",
        'model_provider = "sparkedge"',
        *([f"model_context_window = {context}"] if context else []),
        "[model_providers.sparkedge]",
        'name = "sparkedge"',
        f"base_url = {json.dumps(url + '/v1')}",
        f'env_key = "{KEY}"',
        'wire_api = "responses"',
    ]
