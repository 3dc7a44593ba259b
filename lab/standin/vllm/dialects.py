"""Anthropic's Messages API and OpenAI's Responses API, which coding agents speak, as a chat and back."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable, Iterator

from .answers import Generation, Json


class Messages:
    @staticmethod
    def as_chat(request: Json) -> Json:
        messages = [{"role": "system", "content": request.get("system", "")}]
        for message in request["messages"]:
            blocks = message["content"] if isinstance(message["content"], list) else [{"text": message["content"]}]
            messages += [{**each, "role": "tool" if "tool_use_id" in each else message["role"]} for each in blocks]
        tools = [{"function": {**tool, "parameters": tool["input_schema"]}} for tool in request.get("tools", [])]
        return {"messages": messages, "tools": tools, "max_tokens": request["max_tokens"]}

    @staticmethod
    def whole(generation: Generation, words: Iterable[str]) -> Json:
        block: Json = {"type": "text", "text": "".join(words)}
        if call := generation.call:
            block = {"type": "tool_use", "id": "call-0", "name": call["name"], "input": json.loads(call["arguments"])}
        usage = {"input_tokens": generation.prompt_tokens, "output_tokens": len(generation.words)}
        head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
        return {**head, "content": [block], "stop_reason": "tool_use" if call else "end_turn", "usage": usage}

    @classmethod
    def events(cls, generation: Generation, words: Iterable[str]) -> Iterator[Json]:
        message = cls.whole(generation, words)
        (block,) = message["content"]
        empty: Json
        if generation.call:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": generation.call["arguments"]}
        else:
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
        yield {"type": "content_block_start", "index": 0, "content_block": {**block, **empty}}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
        yield {"type": "message_stop"}


class Responses:
    @staticmethod
    def as_chat(request: Json) -> Json:
        given = request["input"]
        messages = [
            {"role": "tool", "content": item["output"]} if "output" in item else {"role": "assistant", **item}
            for item in (given if isinstance(given, list) else [{"role": "user", "content": given}])
        ]
        tools = [{"function": tool} for tool in request.get("tools", []) if tool["type"] == "function"]
        return {"messages": messages, "tools": tools, "max_tokens": request.get("max_output_tokens", 64)}

    @staticmethod
    def whole(generation: Generation, words: Iterable[str]) -> Json:
        text = {"type": "output_text", "text": "".join(words)}
        item: Json = {"type": "message", "id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "content": [text]}
        if generation.call:
            item = {"type": "function_call", "id": "fc_0", "call_id": "call-0", **generation.call}
        usage = {"input_tokens": generation.prompt_tokens, "output_tokens": len(generation.words)}
        usage["total_tokens"] = sum(usage.values())
        return {"id": f"resp_{uuid.uuid4().hex}", "status": "completed", "output": [item], "usage": usage}

    @classmethod
    def events(cls, generation: Generation, words: Iterable[str]) -> Iterator[Json]:
        response = cls.whole(generation, words)
        yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}
        yield {"type": "response.output_item.done", "output_index": 0, "item": response["output"][0]}
        yield {"type": "response.completed", "response": response}


DIALECTS: dict[str, type[Messages | Responses]] = {"/v1/messages": Messages, "/v1/responses": Responses}
