"""Drafts, tokenizers, adapters and the files that flags name: from the entry to the engine's command line."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.budget import budget
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.fleet import Deployment, Spark
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import PlannedModel, Weights
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import load_release
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy import cleanup, compose, planning
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.deploy.options import Host
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models

HOST = Host("one", "key", Path("/hub"), gpu=True, fabrics={}, allow_tcp=False)
LLAMA = {"model_type": "llama", "num_hidden_layers": 32, "num_attention_heads": 32, "hidden_size": 4096}
FOUND = {
    "org/model@main": Weights("c0ffee", LLAMA, 15.0, ["config.json", "parser.py", "chat_template.jinja"]),
    "org/draft@main": Weights("d1", {**LLAMA, "num_hidden_layers": 8}, 2.0),
    "tokenizer org/words@v2": Weights("70", {}, 0.0),
    "adapter org/sql@main": Weights("5a", {"r": 24}, 0.25),
}
DRAFT = {"speculative_config": {"model": "org/draft", "num_speculative_tokens": 3}}
EVERY_PART = {"adapters": ["sql=org/sql"], "vllm_args": {**DRAFT, "tokenizer": "org/words", "tokenizer_revision": "v2"}}


def entry_of(**keys):
    given = {"name": "chat", "image": "vllm:1", **({} if "path" in keys else {"repo": "org/model"}), **keys}
    return resolve_models([given], {})[0]


def plan(deployed=None, found=FOUND, update=False, sparks=None, **keys):
    planner = planning.Planner(HOST, Deployment(["one"], sparks or {}), found)
    return planner.plan(entry_of(**keys), 8000, deployed, update)


def service(release):
    return json.loads(compose.read_compose(release))["services"]["vllm"]


@pytest.fixture
def deploy(make_release, monkeypatch):
    """Saves the release of a planned model, and reads it back."""
    monkeypatch.setattr(planning, "find_image", lambda image: True)

    def save(entry, weights):
        flags, snapshot = weights.describe(entry)["vllm_args"], compose.snapshot_of(entry, weights, HOST.cache_dir)
        release = replace(make_release("chat-0"), entry=entry, weights=weights, vllm_args=flags, snapshot=snapshot)
        text = compose.render_compose(release, HOST.cache_dir, HOST.gpu)
        release = replace(release, id=compose.release_id(entry, text))
        release.save()
        (release.folder / "compose.yml").write_text(text)
        return load_release(release.id)

    return lambda model: save(model.entry, model.weights)


def test_every_part_is_looked_up_pinned_and_given_to_the_engine_by_path(deploy):
    assert {lookup["key"] for lookup in plan(found={}, **EVERY_PART).lookups} == FOUND.keys()
    model = plan(**EVERY_PART)
    assert PlannedModel.from_wire(json.loads(json.dumps(model.to_wire()))) == model
    assert {(one.kind, one.repo, one.commit) for one in model.downloads} == {
        ("model", "org/model", "c0ffee"),
        ("model", "org/draft", "d1"),
        ("tokenizer", "org/words", "70"),
        ("adapter", "org/sql", "5a"),
    }
    command = " ".join(service(deploy(model))["command"])
    assert '"model":"/models/hub/models--org--draft/snapshots/d1"' in command
    assert "--tokenizer /models/hub/models--org--words/snapshots/70" in command
    assert "--enable-lora" in command and "--max-lora-rank 32" in command
    assert "--lora-modules sql=/models/hub/models--org--sql/snapshots/5a" in command


def test_the_pins_hold_until_an_update_and_another_spark_takes_them(deploy):
    release = deploy(plan(**EVERY_PART))
    assert plan(release, found={}, **EVERY_PART).kept_release == release.id
    assert plan(release, found={}, env={"A": "1"}, **EVERY_PART).weights == release.weights
    other = {"two": Spark(pins={"org/model@main": release.weights})}
    assert plan(found={}, sparks=other, **EVERY_PART).weights == release.weights

    moved = {**FOUND, "org/draft@main": replace(FOUND["org/draft@main"], commit="d2")}
    updated = plan(release, moved, update=True, **EVERY_PART)
    assert updated.weights.commits != release.weights.commits
    assert deploy(updated).id != release.id


def test_a_new_part_is_all_that_is_looked_up(deploy):
    model = plan(deploy(plan()), found={}, vllm_args=DRAFT)
    assert ([lookup["repo"] for lookup in model.lookups], model.weights) == (["org/draft"], None)


def test_a_draft_that_is_already_served_as_a_model_takes_that_pin():
    model = plan(found={}, sparks={"one": Spark(pins=FOUND)}, vllm_args=DRAFT)
    assert (model.lookups, model.weights.commits) == ([], "c0ffee+d1")


def test_a_release_whose_owner_supplied_the_draft_under_0_1_0_stays(deploy):
    release = deploy(replace(plan(vllm_args=DRAFT), weights=Weights("c0ffee", LLAMA, 15.0)))
    assert plan(release, found={}, vllm_args=DRAFT).kept_release == release.id


def test_pruning_keeps_the_parts(deploy, monkeypatch):
    monkeypatch.setattr(cleanup, "prune_snapshots", lambda cache, keep, check_mode: [repo for repo, _ in keep])
    monkeypatch.setattr(cleanup, "prune_images", lambda keep, check_mode: [])
    kept = cleanup._prune_files([deploy(plan(**EVERY_PART))], HOST.cache_dir, check_mode=True)
    assert {"org/model", "org/draft", "org/words", "org/sql"} <= set(kept)


def test_the_forecast_counts_the_draft_and_the_adapters():
    def forecast(**keys):
        wire = plan(concurrency=1, **keys).to_wire()
        return budget({"models": [{**wire, "vllm_version": "0.32.0"}], "total_gib": 121.7})["models"][0]

    alone, drafted, adapted = forecast(), forecast(vllm_args=DRAFT), forecast(adapters="org/sql")
    assert (drafted["weights_gib"] - alone["weights_gib"], drafted["basis"]) == (pytest.approx(2, abs=0.02), "computed")
    assert drafted["request_gib"] == pytest.approx(alone["request_gib"] * 40 / 32)
    assert 0.25 < adapted["weights_gib"] - alone["weights_gib"] < 0.5


def test_a_folder_as_the_model_still_sees_its_draft(deploy):
    model = plan(found={**FOUND, "one:/srv/own": Weights(None, LLAMA, 15.0)}, path="/srv/own", vllm_args=DRAFT)
    assert {"/srv/own", "/hub"} <= {volume["source"] for volume in service(deploy(model))["volumes"]}


def test_the_models_own_repository_is_no_second_one():
    model = plan(vllm_args={"speculative_config": {"method": "mtp", "model": "org/model"}})
    assert model.weights.parts == {}
    assert model.to_wire()["engine_args"]["speculative_config"]["model"].endswith("models--org--model/snapshots/c0ffee")


def test_an_adapter_in_a_folder_is_checked_and_mounted(deploy, tmp_path):
    folder = tmp_path / "sql"
    with pytest.raises(SparkedgeError, match=f"no model folder {folder}"):
        plan(adapters=[{"path": str(folder)}])
    folder.mkdir()
    (folder / "adapter_model.safetensors").write_text("weights")
    (folder / "adapter_config.json").write_text('{"r": 8}')
    engine = service(deploy(plan(adapters=[{"path": str(folder)}])))
    (mount,) = [volume for volume in engine["volumes"] if volume["source"] == str(folder)]
    assert mount["read_only"] and f"sql={mount['target']}" in engine["command"]


@pytest.mark.parametrize(
    "keys",
    [
        {"adapters": [{"name": "sql", "repo": "org/sql"}]},
        {"adapters": {"Name": " sql ", "repo": "https://huggingface.co/org/sql", "revision": ""}},
        {"adapters": "org/sql"},
        {"adapters": "sql = org/sql"},
        {"adapters": '[{"repo": "org/sql"}]'},
        {"vllm_args": "--enable-lora --lora-modules sql=org/sql"},
        {"vllm_args": {"lora_modules": ['{"name": "sql", "path": "org/sql"}']}},
        {"command": """vllm serve org/model --lora-modules '{"name": "sql", "path": "org/sql"}'"""},
    ],
)
def test_an_adapter_however_it_is_written(keys):
    wire = plan(**keys).to_wire()
    assert (wire["adapters"], list(wire["parts"])) == (["sql"], ["adapter org/sql@main"])
    assert "/models/hub/models--org--sql/snapshots/5a" in json.dumps(wire["engine_args"]["lora_modules"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"adapters": [{"name": "sql"}]}, "either `repo` or `path`"),
        ({"adapters": [{"name": "a,b", "repo": "org/sql"}]}, "letter or digit"),
        ({"adapters": "chat=org/sql"}, "'chat' twice"),
        ({"adapters": [{"path": "~/sql"}]}, "starting with /"),
        ({"adapters": "org/sql", "vllm_args": {"enable_lora": False}}, "enable_lora is false"),
        ({"adapters": "org/sql", "vllm_args": {"max_lora_rank": "16"}}, "has rank 24, and max_lora_rank is 16"),
        ({"vllm_args": {"tool_parser_plugin": "/opt/extra/parser.py"}}, "the entry puts nothing there"),
        ({"vllm_args": {"tokenizer": "/models/hub/words"}}, "this host has no /hub/words"),
        ({"vllm_args": {"chat_template": "/t/a.jinja"}, "mounts": ["/nowhere:/t"]}, "has no /nowhere/a.jinja"),
        ({"extra_files": [{"src": "/nowhere/a.py"}]}, "the controller has no text file"),
        ({"extra_files": [{"src": __file__, "url": "https://example.invalid/a"}]}, "or a `src`"),
    ],
)
def test_what_cannot_work_is_refused_first(keys, message):
    with pytest.raises(SparkedgeError, match=message):
        plan(**keys).to_wire()


def test_a_file_comes_from_the_controller_then_the_repository_then_the_image(tmp_path):
    def plugin(name, **keys):
        model = plan(vllm_args={"reasoning_parser_plugin": name}, **keys)
        return model.to_wire()["engine_args"]["reasoning_parser_plugin"]

    (tmp_path / "parser.py").write_text("pass")
    assert plugin("parser.py", extra_files=[{"src": str(tmp_path / "parser.py")}]) == "/opt/extra/parser.py"
    assert plugin("./parser.py") == "/models/hub/models--org--model/snapshots/c0ffee/parser.py"
    assert plugin("other.py") == "other.py"


def test_a_file_from_the_controller_changes_the_fingerprint_with_its_text(tmp_path):
    def entry(text):
        (tmp_path / "a.jinja").write_bytes(text)
        return entry_of(extra_files=[{"src": str(tmp_path / "a.jinja")}])

    assert entry(b"{{ a }}").fingerprint == entry(b"\xef\xbb\xbf{{ a }}").fingerprint != entry(b"{{ b }}").fingerprint
    assert "{{" not in json.dumps(entry(b"{{ a }}").to_wire())


def test_the_fingerprint_of_an_entry_of_0_1_0_is_as_it_was():
    file = {"url": "https://example.invalid/a", "sha256": "a" * 64, "name": "a"}
    assert entry_of(extra_files=[file], vllm_args=DRAFT).fingerprint == "06bc05bd0e52"


def found_as(architecture, files=(), **config):
    return {"org/model@main": Weights("c0ffee", {"architectures": [architecture], **config}, 0.1, list(files))}


@pytest.mark.parametrize(
    ("found", "flags", "task"),
    [
        (found_as("LlamaForCausalLM"), {}, "generate"),
        (found_as("GPT2LMHeadModel"), {}, "generate"),
        (found_as("ChatGLMModel"), {}, "generate"),
        (found_as("Gemma4ForConditionalGeneration"), {}, "generate"),
        (found_as("BertModel"), {}, "embed"),
        (found_as("XLMRobertaModel"), {}, "embed"),
        (found_as("Qwen3ForCausalLM", ["1_Pooling/config.json"]), {}, "embed"),
        (found_as("Qwen3ForCausalLM", ["1_Pooling/config.json"]), {"runner": "generate"}, "generate"),
        (found_as("Qwen3ForCausalLM"), {"runner": "pooling"}, "embed"),
        (found_as("BertForSequenceClassification", id2label={"0": "LABEL_0"}), {}, "rerank"),
        (found_as("BertForSequenceClassification"), {"runner": "pooling"}, "rerank"),
        (
            found_as("Qwen3ForCausalLM"),
            {"hf_overrides": {"architectures": ["Qwen3ForSequenceClassification"]}},
            "rerank",
        ),
        (found_as("WhisperForConditionalGeneration"), {}, "transcribe"),
        (found_as("Qwen3ASRForConditionalGeneration"), {}, "transcribe"),
    ],
)
def test_the_files_decide_the_task_and_the_task_the_size(found, flags, task):
    entry = plan(found=found, vllm_args=flags).entry
    size = (None, 0.7) if task == "generate" else (4, None)
    assert (entry.task, (entry.concurrency, entry.vllm_args.get("gpu_memory_utilization"))) == (task, size)
    assert entry.fingerprint == entry_of(vllm_args=flags).fingerprint  # or a rollback would not know its entry


def test_a_task_or_a_size_that_is_given_stays():
    assert plan(found=found_as("BertModel"), task="chat").entry.task == "generate"
    assert plan(found=found_as("BertModel"), vllm_args={"gpu_memory_utilization": 0.7}).entry.concurrency is None


def test_a_classifier_is_refused_first():
    with pytest.raises(SparkedgeError, match="classifier with 2 labels"):
        plan(found=found_as("BertForSequenceClassification", id2label={"0": "no", "1": "yes"}))


def test_a_release_keeps_the_task_that_was_read(deploy):
    release = deploy(plan(found=found_as("WhisperForConditionalGeneration")))
    assert plan(release, found={}).kept_release == release.id
    assert plan(release, found={}, task="generate").kept_release == ""


def test_a_chat_model_of_0_1_0_with_no_task_stays_whatever_its_files_say(deploy):
    stored = {key: value for key, value in entry_of().to_wire().items() if not key.endswith("_open")}
    weights = found_as("Qwen3ASRForConditionalGeneration")["org/model@main"]
    release = deploy(replace(plan(), entry=Entry.from_wire(stored), weights=weights))
    model = plan(release, found={})
    assert (model.kept_release, model.entry.task) == (release.id, "generate")


def test_whispers_cache_is_counted_as_vllm_does():
    """vLLM 0.32.0 on a CPU logged a concurrency of 3.25 for openai/whisper-tiny with these flags."""
    config = {"model_type": "whisper", "d_model": 384, "decoder_layers": 4, "decoder_attention_heads": 6}
    flags = {"dtype": "float32", "kv_cache_memory_bytes": 65 * 128 * 4 * 2 * 384 * 4}
    model = {"name": "ear", "task": "transcribe", "model_config": config, "checkpoint_gib": 0.14, "vllm_args": flags}
    (forecast,) = budget({"models": [model], "total_gib": 23.5, "device": "cpu"})["models"]
    assert (forecast["max_model_len"], forecast["max_concurrency"]) == (448, 3.25)
