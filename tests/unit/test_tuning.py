"""The alternatives of tune.yml, and their ranking."""

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.plugin_utils._ranking import leaders, report, winner
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.alternatives import (
    ORIGINAL,
    lay_over,
    read_alternatives,
)
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import load_profiles

PROFILES, DEFAULT = load_profiles(), "qwen3.6-35b-a3b-nvfp4"
PUBLISHED = [(name, other) for name, profile in PROFILES.items() for other in profile.get("alternatives", ())]


def resolve(typed):
    return resolve_models([typed], PROFILES)[0]


def measured(*speeds):
    loads = {"code x1": list(speeds), "code x4": [3 * speed for speed in speeds]}
    return {"tokens_per_second": loads, "first_token_ms": 80, "start_seconds": 200, "memory_gib": 40.0}


@pytest.mark.parametrize(("profile", "name"), PUBLISHED)
def test_each_published_alternative_is_another_engine(profile, name):
    typed = {"name": "m", "profile": profile}
    entry = resolve(typed)
    other = resolve(lay_over(typed, read_alternatives(entry, PROFILES, {})[name], entry.kind, name))
    assert other.fingerprint != entry.fingerprint and not other.obstacles


def test_flags_merge_however_they_are_spelt_and_other_weights_drop_the_revision():
    typed = {"profile": DEFAULT, "repo": "a/b", "revision": "v1", "vllm_args": "--max-model-len 4096 --enforce-eager"}
    keys = {"path": "/srv/b", "engine_args": {"max_model_len": 8192, "kv-cache-dtype": None}}
    other = resolve(lay_over(typed, keys, resolve(typed).kind, "x"))
    assert (other.path, other.repo, other.revision) == ("/srv/b", None, "main")
    assert [other.vllm_args.get(flag) for flag in ("max_model_len", "enforce_eager", "kv_cache_dtype")] == [
        8192,
        True,
        None,
    ]


def test_the_users_alternatives_may_be_text_and_may_remove_the_profiles():
    text = "\ufeffspark_vllm_tune_alternatives:\r\n  mtp:\r\n  fp8: qwen3.6-35b-a3b-fp8\r\n"
    assert read_alternatives(resolve(DEFAULT), PROFILES, text) == {"fp8": {"profile": "qwen3.6-35b-a3b-fp8"}}


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"mtp": None}, "has no alternatives"),
        ({str(number): {} for number in range(12)}, "has 13 alternatives"),
        ({"x": {"port": 9000}}, "has `port`"),
        ({ORIGINAL: {}}, "Choose another"),
        (["a"], "must be a mapping"),
    ],
)
def test_a_mistake_is_named(given, complaint):
    with pytest.raises(SparkedgeError, match=complaint):
        read_alternatives(resolve(DEFAULT), PROFILES, given)


@pytest.mark.parametrize(
    ("speeds", "best", "chosen"),
    [
        ((60, 61, 62), ["draft"], "draft"),
        ((51, 60, 62), ["draft", ORIGINAL], ORIGINAL),
        ((51.1, 51.2, 51.3), ["draft", ORIGINAL], ORIGINAL),
        ((30, 31, 32), [ORIGINAL], ORIGINAL),
    ],
    ids=["faster", "ranges that overlap", "under three percent", "slower"],
)
def test_only_a_gain_beyond_the_noise_wins(speeds, best, chosen):
    outcomes = {ORIGINAL: measured(49, 50, 51), "draft": measured(*speeds), "spoilt": {"error": "failed at 'gate"}}
    assert (leaders(outcomes), winner(outcomes)) == (best, chosen)


def test_the_report_gives_the_lines_to_adopt_without_a_secret():
    failure = {"error": "m failed at 'gate: questions': no."}
    outcomes = {ORIGINAL: measured(50, 50, 50), "draft": measured(100, 100, 100), "spoilt": failure}
    keys = {"name": "m", "vllm_args": {"max_num_batched_tokens": 8}, "env": {"MY_TOKEN": "hunter2"}}
    table, chart, failed, advice, lines, risk = report(outcomes, {"draft": keys}, {"draft": "Some."}).split("\n\n")
    assert [row.split()[-1] for row in table.splitlines()] == ["gate", "------", "passed", "passed", "failed"]
    assert [row.count("█") for row in chart.splitlines()] == [40, 20]
    assert (failed, risk) == (f"spoilt: {failure['error']}", "Its risk: Some.")
    assert advice.startswith("draft is 2.00 times as fast")
    assert yaml.safe_load(lines) == [{**keys, "env": {"MY_TOKEN": "********"}}]


@pytest.mark.parametrize(
    "keys",
    [
        {"env": ["A=1", "MY_TOKEN=two hunter2"]},
        {"env": "A=1\nTLS_KEY=-----BEGIN\nhunter2"},
        {"env": '{"A": 1, "aws_secret_access_key": "hunter2"}'},
        {"command": "docker run -e A=1 -e HF_TOKEN=hunter2 image"},
        {"command": "vllm serve a/b --api-key \\\n  hunter2"},
        {"command": ["vllm", "serve", "a/b", "--api-key", "hunter2"]},
        {"vllm_args": """--model-loader-extra-config '{"s3_secret_access_key":"hunter2"}'"""},
        {"vllm_args": {"loader": [{"password": "hunter2", 4: "a number as a key"}]}},
    ],
)
def test_a_secret_stays_hidden_however_it_was_typed(keys):
    outcomes = {ORIGINAL: measured(50, 50, 50), "draft": measured(100, 100, 100)}
    said = report(outcomes, {"draft": {**keys, "memory_gib": 8}}, {})
    assert "hunter2" not in said and "********" in said and "memory_gib: 8" in said
