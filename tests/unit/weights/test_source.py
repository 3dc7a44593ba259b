import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.source import (
    parse_cache_dir,
    parse_source,
)


@pytest.mark.parametrize(
    ("typed", "revision"),
    [
        (" Qwen/Qwen3.6-8B\n", "main"),
        ("https://huggingface.co/Qwen/Qwen3.6-8B/", "main"),
        ("https://huggingface.co/Qwen/Qwen3.6-8B?library=vllm#usage", "main"),
        ("https://huggingface.co/Qwen/Qwen3.6-8B.git", "main"),
        ("hf.co/Qwen/Qwen3.6-8B", "main"),
        ("hf://Qwen/Qwen3.6-8B", "main"),
        ("huggingface.co/Qwen/Qwen3.6-8B/blob/v2/config.json", "v2"),
        ("https://huggingface.co/Qwen/Qwen3.6-8B/tree/refs%2Fpr%2F7", "refs/pr/7"),
        ("https://huggingface.co/Qwen/Qwen3.6-8B/tree/refs/pr/7", "refs/pr/7"),
    ],
)
def test_a_pasted_address_is_the_repository(typed, revision):
    source = parse_source(typed, "main")
    assert (source.repo, source.revision) == ("Qwen/Qwen3.6-8B", revision)


def test_the_rest_is_cleaned_too():
    source = parse_source("https://huggingface.co/a/b/tree/main", "AB" * 20, "hub.example.com/ ", "hf_secret\r\n")
    assert (source.revision, source.endpoint, source.token) == ("ab" * 20, "https://hub.example.com", "hf_secret")
    assert "secret" not in repr(source)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"repo": "Qwen Qwen3"}, "repo must be"),
        ({"repo": "a/../b"}, "repo must be"),
        ({"repo": "https://huggingface.co/datasets/a/b"}, "repo must be"),
        ({"repo": "https://huggingface.co/a/b/tree/v1", "revision": "v2"}, "names revision v1, not v2"),
        ({"revision": "../x"}, "revision must be"),
        ({"token": "Bearer hf_secret"}, "Paste only the token"),
        ({"token": "hf_secret\nmore"}, "line break"),
        ({"endpoint": "ftp://hub"}, "endpoint must be"),
        ({"endpoint": "http://hub:port"}, "endpoint must be"),
        ({"endpoint": "https://me:hf_secret@hub"}, "must not hold"),
    ],
)
def test_a_bad_setting_is_named(arguments, message):
    with pytest.raises(SparkedgeError, match=message) as refusal:
        parse_source(**{"repo": "a/b", **arguments})
    assert "hf_secret" not in str(refusal.value)


def test_the_cache_is_one_absolute_path(tmp_path):
    """kharkevich-engineering-lab/spark-pulse#108"""
    with pytest.raises(SparkedgeError, match="~ is root's home"):
        parse_cache_dir("~/.cache/huggingface/hub")
    (tmp_path / "hub/models--a--b").mkdir(parents=True)
    with pytest.raises(SparkedgeError, match=f"Set cache_dir to {tmp_path}/hub"):
        parse_cache_dir(tmp_path)
    assert parse_cache_dir(f"{tmp_path}/hub/") == tmp_path / "hub"
