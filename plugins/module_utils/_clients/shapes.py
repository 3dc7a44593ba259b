"""The requests that well-known clients send, cut down to what decides whether vLLM takes them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._model.task import GENERATE, Task

OPENAI, ANTHROPIC, CLAUDE_CODE, CODEX = "OpenAI SDK", "Anthropic SDK", "Claude Code", "Codex CLI"

TOKENS = 16
QUESTION = {"role": "user", "content": "Name three colours."}
RULE = "Answer briefly."
TOOL = {"name": "read_file", "description": "Read a file."}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


@dataclass(frozen=True)
class Shape:
    client: str
    name: str
    path: str
    body: Mapping[str, object]
    # Text that only a whole answer holds. A stream has status 200 even when it breaks off.
    proof: str
    x_api_key: bool = False


_CHAT = {"messages": [QUESTION], "max_tokens": TOKENS}
_STREAM = {**_CHAT, "stream": True}
_RESPONSE = {"input": [QUESTION], "max_output_tokens": TOKENS, "store": False}
_CODEX = {**_RESPONSE, "instructions": RULE, "stream": True}
_CLAUDE = {**_STREAM, "system": [{"type": "text", "text": RULE, "cache_control": {"type": "ephemeral"}}]}
_FINISHED = GENERATE.proof
_STOPPED = r'"type":\s*"message_stop"'
_ENDED = r'"type":\s*"response\.(completed|incomplete)"'

# An agent sends all of its traits at once. Each is tried alone, so that a failure names its cause.
SHAPES = (
    Shape(OPENAI, "chat", "/v1/chat/completions", _CHAT, _FINISHED),
    Shape(OPENAI, "streamed chat", "/v1/chat/completions", _STREAM, _FINISHED),
    Shape(
        OPENAI,
        "tools",
        "/v1/chat/completions",
        {**_CHAT, "tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}], "tool_choice": "auto"},
        _FINISHED,
    ),
    Shape(OPENAI, "responses", "/v1/responses", _RESPONSE, r'"status":\s*"(completed|incomplete)"'),
    Shape(ANTHROPIC, "messages", "/v1/messages", {**_CHAT, "system": RULE}, r'"stop_reason":\s*"', x_api_key=True),
    Shape(ANTHROPIC, "streamed messages", "/v1/messages", _STREAM, _STOPPED, x_api_key=True),
    Shape(
        CLAUDE_CODE,
        "system turn inside messages",
        "/v1/messages?beta=true",
        {**_CLAUDE, "messages": [QUESTION, {"role": "system", "content": RULE}]},
        _STOPPED,
    ),
    Shape(
        CLAUDE_CODE,
        "tools",
        "/v1/messages?beta=true",
        {**_CLAUDE, "tools": [{**TOOL, "input_schema": SCHEMA}]},
        _STOPPED,
    ),
    Shape(
        CODEX,
        "developer item",
        "/v1/responses",
        {
            **_CODEX,
            "input": [
                {"type": "message", "role": "developer", "content": [{"type": "input_text", "text": RULE}]},
                {"type": "message", "role": "user", "content": [{"type": "input_text", "text": QUESTION["content"]}]},
            ],
        },
        _ENDED,
    ),
    Shape(
        CODEX,
        "tools",
        "/v1/responses",
        {
            **_CODEX,
            "tools": [{"type": "function", **TOOL, "parameters": SCHEMA, "strict": False}],
            "tool_choice": "auto",
        },
        _ENDED,
    ),
)

# What a refusal says, and the fix. The first that matches wins.
FIXES = (
    (
        r"enable-auto-tool-choice|tool-call-parser",
        "Set enable_auto_tool_choice and tool_call_parser in the model's vllm_args.",
    ),
    (
        r"Input should be .{1,2}user.{1,2} or .{1,2}assistant",
        "This vLLM is too old for a system turn inside messages (vllm-project/vllm#44000). Use a newer image.",
    ),
    (
        r"(?i)message role|system message must|roles must alternate|system role|chat template",
        "The model's chat template refuses this role or its place. Give the model a chat_template that takes it.",
    ),
    (r"^40[45]\b", "The edge or this vLLM has no such route or model. Run site.yml, or use a newer image."),
    (r"^40[13]\b", "The key was refused, or may not use this model."),
    (r"^429\b", "The key's limit on requests stopped the test. Use a key with a higher limit."),
    (r"^50[234]\b", "The engine does not answer. Run the playbook status.yml."),
)


def shapes_for(task: Task) -> tuple[Shape, ...]:
    if task.generates:
        return SHAPES
    return (Shape(OPENAI, task.route.rpartition("/")[2], task.route, task.request, task.proof),)
