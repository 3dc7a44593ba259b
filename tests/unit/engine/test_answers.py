"""What counts as an answer at the gate."""

import json
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Reply
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.answers import ask_chat, ask_embedding


def answering(text):
    return SimpleNamespace(expect=lambda *_: Reply(200, text))


def saying(text):
    return answering("data: " + json.dumps({"choices": [{"delta": {"content": text}, "finish_reason": "length"}]}))


@pytest.mark.parametrize("token", ["!", " the", "\nNaN", "\u4e00", "<|reserved_special_token_0|>"])
def test_one_token_for_ever_is_no_answer(token):
    """NVIDIA/dgx-spark-playbooks#76"""
    with pytest.raises(SparkedgeError, match="only repeats itself"):
        ask_chat(saying(token * 16), "m")


def test_white_space_is_none_either():
    with pytest.raises(SparkedgeError, match="is blank"):
        ask_chat(saying("\n" * 16), "m")


@pytest.mark.parametrize(
    "text", ["Red", "Red, red, red.", "yes. The answer is yes. The answer is yes. The", "--------\nRed"]
)
def test_a_weak_answer_is_one(text):
    assert ask_chat(saying(text), "m") == text


@pytest.mark.parametrize("value", ["NaN", "null", "Infinity"])
def test_an_embedding_holds_only_numbers(value):
    with pytest.raises(SparkedgeError, match="no numbers"):
        ask_embedding(answering('{"data": [{"embedding": [0.5, ' + value + "]}]}"), "m")
