"""Which texts are a tool call that the parser has missed."""

import json
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Reply
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.answers import Nonsense
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.chat import Chat
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.exam import Exam
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.grades import Grades, Standard
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.tool_exam import WEATHER, ToolExam

PLAN = 'I could call get_weather(city="Oslo").'


def calling(name):
    return {"tool_calls": [{"id": "0", "function": {"name": name, "arguments": "{}"}}]}


def first_deployment(message):
    """Of a model that says this by itself, and whose forced calls work."""

    def request(_, body):
        said = message if body["tool_choice"] == "auto" else calling("get_weather")
        usage = {"prompt_tokens": 50, "completion_tokens": 20}
        return Reply(200, json.dumps({"choices": [{"message": said, "finish_reason": "stop"}], "usage": usage}))

    chat = Chat(SimpleNamespace(request=request, timeout=60), "m")
    exam = Exam(chat, Standard(Grades(), is_capable=False), context=2048, room=2000, speed=10)
    ToolExam(exam).call_one()
    return exam.right


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "get_weather", "arguments": {"city": "Oslo"}}\n</tool_call>',
        '{"arguments": "{\\"city\\": \\"Oslo\\"}", "name": "get_weather"}',
        "I will look.\n<tool_call>\n<function=get_weather>\n<parameter=city>\nOslo\n</parameter>\n</function>",
        "<tool_call>get_weather<arg_key>city</arg_key>\n<arg_value>Oslo</arg_value></tool_call>",
        '<invoke name="get_weather">\n<parameter name="city">Oslo</parameter>\n</invoke>',
        '<invoke name="get_weather"><parameter name="city" string="true">Oslo</parameter>',
        '<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>}<tool_call|>',
        '[TOOL_CALLS]get_weather[ARGS]{"city": "Oslo"}',
        "[get_weather(city='Oslo')]",
        'get_weather("Oslo")',
        "get_weather\ncity\nOslo",
    ],
)
@pytest.mark.parametrize("place", ["content", "reasoning", "name"])
def test_a_call_in_any_familys_form_is_found(text, place):
    with pytest.raises(Nonsense, match="stayed in its text"):
        first_deployment(calling(text) if place == "name" else {place: text})


@pytest.mark.parametrize(
    "message",
    [
        {"content": "You could use get_weather for the city of Oslo."},
        {"content": json.dumps(WEATHER)},
        {"content": "City: Oslo. It is sunny."},
        {"reasoning": PLAN, "content": "It is sunny."},
        {"content": f"<think>{PLAN}</think>It is sunny."},
        calling("weather"),
    ],
)
def test_a_weak_model_passes_without_a_grade(message):
    assert first_deployment(message) == {}
