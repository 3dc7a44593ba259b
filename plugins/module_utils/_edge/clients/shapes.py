"""The requests that well-known clients send, cut down to what decides whether vLLM takes them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..._shared.model.task import GENERATE, Task

OPENAI, ANTHROPIC = "OpenAI SDK", "Anthropic SDK"
CLAUDE_CODE, CODEX, OPENCODE = "Claude Code", "Codex CLI", "opencode"

TOKENS = 16
QUESTION = {"role": "user", "content": "Name three colours."}
RULE = "Answer briefly."
CALL = "call00001"  # Mistral's templates take only nine letters and digits.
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
_OPENAI_TOOLS = {"tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}], "tool_choice": "auto"}
_ARGUMENTS, _RESULT = '{"path": "colours.txt"}', "red, green, blue"
_FINISHED = GENERATE.proof
_STOPPED = r'"type":\s*"message_stop"'
_ENDED = r'"type":\s*"response\.(completed|incomplete)"'


def _texts(role: str, kind: str, *texts: str, **more: object) -> dict[str, object]:
    return {"role": role, "content": [{"type": kind, "text": text} for text in texts], **more}


# What each agent sends when it is set up as settings.py says. The scenario `agents` holds these to the real requests.
_CACHED = {"cache_control": {"type": "ephemeral"}}
_CLAUDE_TURNS = [_texts("user", "text", RULE, QUESTION["content"])]
_CLAUDE = {
    **_STREAM,
    "messages": _CLAUDE_TURNS,
    "system": [{"type": "text", "text": RULE}, {"type": "text", "text": RULE, **_CACHED}],
    "metadata": {"user_id": "sparkedge"},
    "thinking": {"type": "adaptive"},
}
_CLAUDE_TOOLS = {"tools": [{**TOOL, "input_schema": SCHEMA}]}
_CLAUDE_RESULT = [
    {"role": "assistant", "content": [{"type": "tool_use", "id": CALL, "name": TOOL["name"], "input": {"path": "a"}}]},
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": CALL, "content": _RESULT, "is_error": False, **_CACHED}],
    },
]
_CODEX_TURNS = [
    _texts(role, "input_text", QUESTION["content"] if role == "user" else RULE, type="message", id=f"msg_{number}")
    for number, role in enumerate(["developer", "developer", "user", "user"])
]
_CODEX = {
    **_RESPONSE,
    "input": _CODEX_TURNS,
    "stream": True,
    "reasoning": {"summary": "auto"},
    "include": ["reasoning.encrypted_content"],
    "prompt_cache_key": "sparkedge",
    "client_metadata": {},
}
_FUNCTION = {"type": "function", **TOOL, "parameters": SCHEMA, "strict": False}
_CODEX_TOOLS = {
    "tools": [_FUNCTION, {"type": "namespace", "name": "files", "description": "For files.", "tools": [_FUNCTION]}],
    "tool_choice": "auto",
    "parallel_tool_calls": True,
}
_CODEX_RESULT = [
    {"type": "function_call", "id": "fc_0", "call_id": CALL, "name": TOOL["name"], "arguments": _ARGUMENTS},
    {"type": "function_call_output", "id": "fco_0", "call_id": CALL, "output": _RESULT},
]
_OPENCODE_TURNS = [{"role": "system", "content": RULE}, QUESTION]
_OPENCODE = {**_STREAM, "messages": _OPENCODE_TURNS, "stream_options": {"include_usage": True}}
_OPENCODE_CALL = {"id": CALL, "type": "function", "function": {"name": TOOL["name"], "arguments": _ARGUMENTS}}
_OPENCODE_RESULT = [
    {"role": "assistant", "content": "", "tool_calls": [_OPENCODE_CALL]},
    {"role": "tool", "tool_call_id": CALL, "content": _RESULT},
]


def _agent(first: Shape, tools: Mapping[str, object], **with_result: object) -> tuple[Shape, ...]:
    """An agent sends all of its traits at once. Here they come one by one, so that a failure names its cause."""
    return (
        first,
        replace(first, name="tools", body={**first.body, **tools}),
        replace(first, name="a tool's result", body={**first.body, **tools, **with_result}),
    )


SHAPES = (
    Shape(OPENAI, "chat", "/v1/chat/completions", _CHAT, _FINISHED),
    Shape(OPENAI, "streamed chat", "/v1/chat/completions", _STREAM, _FINISHED),
    Shape(OPENAI, "tools", "/v1/chat/completions", {**_CHAT, **_OPENAI_TOOLS}, _FINISHED),
    Shape(OPENAI, "responses", "/v1/responses", _RESPONSE, r'"status":\s*"(completed|incomplete)"'),
    Shape(ANTHROPIC, "messages", "/v1/messages", {**_CHAT, "system": RULE}, r'"stop_reason":\s*"', x_api_key=True),
    Shape(ANTHROPIC, "streamed messages", "/v1/messages", _STREAM, _STOPPED, x_api_key=True),
    *_agent(
        Shape(CLAUDE_CODE, "blocks of text", "/v1/messages?beta=true", _CLAUDE, _STOPPED),
        _CLAUDE_TOOLS,
        messages=[*_CLAUDE_TURNS, *_CLAUDE_RESULT],
    ),
    *_agent(
        Shape(CODEX, "developer item", "/v1/responses", _CODEX, _ENDED),
        _CODEX_TOOLS,
        input=[*_CODEX_TURNS, *_CODEX_RESULT],
    ),
    *_agent(
        Shape(OPENCODE, "system prompt", "/v1/chat/completions", _OPENCODE, _FINISHED),
        _OPENAI_TOOLS,
        messages=[*_OPENCODE_TURNS, *_OPENCODE_RESULT],
    ),
)

# What a refusal says, and the fix. The first that matches wins.
FIXES = (
    (
        r"enable-auto-tool-choice|tool-call-parser",
        "Set enable_auto_tool_choice and tool_call_parser in the model's vllm_args.",
    ),
    (
        r"(?i)message role|system message must|roles must alternate|system role|chat template",
        "The model's chat template refuses this role or its place. Use a newer image, or your own chat_template.",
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
