import json

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.version import version_of_image
from ansible_collections.sparkedge.inference.plugins.plugin_utils._recipes.sources import parse_repo
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import (
    resolve_models as resolve_entries,
)
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import parse_entries

PROFILES = {
    "base": {
        "repo": "org/Base",
        "revision": "v1",
        "image": "nvcr.io/nvidia/vllm:26.07-py3",
        "vllm_args": {"gpu_memory_utilization": 0.5, "max_model_len": 4096, "tensor_parallel_size": 1},
        "env": {"KEPT": "1", "DROPPED": "1"},
        "model_config": {"model_type": "llama"},
        "checkpoint_gib": 3,
    },
    "sized": {"repo": "org/Sized", "image": "local", "concurrency": 8},
}


def resolve_models(entries, profiles):
    return [entry.to_wire() for entry in resolve_entries(entries, profiles)]


def one(**entry):
    (model,) = resolve_models([{"profile": "base", **entry}], PROFILES)
    return model


def test_every_key_is_always_there():
    assert resolve_models([{"repo": "org/Model", "image": "local"}], PROFILES) == [
        {
            **dict.fromkeys(["profile", "path", "concurrency", "port", "chat_template", "vllm_version"]),
            **dict.fromkeys(["max_utilization", "memory_gib", "quant"]),
            "engine": "vllm",
            "words": [],
            **dict.fromkeys(["model_config", "checkpoint_gib", "published_speed", "draft_config", "draft_gib"]),
            "name": "model",
            "on_demand": False,
            "idle_minutes": None,
            "enabled": True,
            "served_names": ["Model", "org/Model"],
            "repo": "org/Model",
            "revision": "main",
            "image": "local",
            "task": "generate",
            "is_task_open": True,
            "is_size_open": True,
            "vllm_args": {"gpu_memory_utilization": 0.7},
            "env": {},
            "accept_risk": False,
            "gate": {"questions": [], "waive": [], "capable": False},
            "nodes": [],
            "extra_files": [],
            "mods": None,
            **{key: [] for key in ("adapters", "mounts", "security_options", "dropped", "obstacles")},
        }
    ]


@pytest.mark.parametrize(
    "typed",
    [
        [
            {
                "Name": " chat\n",
                "profile": "Base.yml",
                "accept-risk": "yes",
                "port": "8001",
                "aliases": "a, b",
                "image": "",
            }
        ],
        json.dumps([{"name": "chat", "profile": "base", "accept_risk": True, "port": 8001, "aliases": ["a", "b"]}]),
        "{'name': 'chat', 'profile': 'base', 'accept_risk': True, 'port': 8001, 'aliases': ['a', 'b']}",
    ],
)
def test_surveys_and_ini_files_give_the_clean_result(typed):
    assert resolve_models(typed, PROFILES) == [one(name="chat", accept_risk=True, port=8001, aliases=["a", "b"])]


@pytest.mark.parametrize(
    "pasted",
    [
        "base",
        "- profile: base\r\n",
        "profile:\xa0base",
        "spark_vllm_models:\n  - profile: base\n",
        '```json\n// ours\n[{"profile": "base",},]\n```',
        "[{'profile': 'base', 'image': None}]",
    ],
)
def test_text_pasted_into_a_survey(pasted):
    assert resolve_models(parse_entries(pasted), PROFILES) == [one()]


def test_an_entry_overrides_its_profile_and_null_removes():
    model = one(vllm_args={"max-model-len": "8K", "tensor_parallel_size": None}, env={"DROPPED": None, "NEW": True})
    assert model["vllm_args"] == {"gpu_memory_utilization": 0.5, "max_model_len": 8192}
    assert model["env"] == {"KEPT": "1", "NEW": "1"}


def test_the_entrys_way_of_sizing_replaces_the_profiles():
    assert "gpu_memory_utilization" not in one(concurrency="16")["vllm_args"]
    assert one(profile="sized", vllm_args={"gpu_memory_utilization": 0.4})["concurrency"] is None
    assert one(vllm_args={"gpu_memory_utilization": None})["vllm_args"]["gpu_memory_utilization"] == 0.7


def test_other_weights_or_another_image_drop_what_the_profile_knew():
    assert (one()["vllm_version"], one(image="local")["vllm_version"]) == ("0.24.0", None)
    assert one(repo="org/Base")["checkpoint_gib"] == 3
    other = one(path="/srv/model/")
    assert (other["repo"], other["path"], other["revision"], other["model_config"]) == (
        None,
        "/srv/model",
        "main",
        None,
    )


def test_nodes_set_the_tensor_parallel_size_over_a_profiles():
    assert one(nodes="a,b")["vllm_args"]["tensor_parallel_size"] == 2
    assert one(nodes="a,b", vllm_args={"pipeline_parallel_size": 2})["vllm_args"]["tensor_parallel_size"] == 1


def test_a_shared_repository_id_reaches_the_first_model():
    models = resolve_models([{"name": name, "profile": "base"} for name in "ab"], PROFILES)
    assert [model["served_names"] for model in models] == [["a", "org/Base"], ["b"]]


def test_a_pooling_model_embeds_and_stays_small():
    (model,) = resolve_models([{"repo": "a/b", "image": "local", "vllm_args": {"runner": "pooling"}}], PROFILES)
    assert (model["task"], model["concurrency"]) == ("embed", 4)


def test_variables_may_be_written_as_compose_does():
    assert one(env=["A=x=$y #z", "KEPT=2"])["env"] == {"A": "x=$y #z", "KEPT": "2", "DROPPED": "1"}


@pytest.mark.parametrize(
    ("typed", "revision"),
    [
        (" org/Name\n", None),
        ("https://huggingface.co/org/Name/?library=vllm#usage", None),
        ("hf.co/org/Name", None),
        ("https://huggingface.co/org/Name.git", None),
        ("https://huggingface.co/org/Name/blob/v2/config.json", "v2"),
        ("https://huggingface.co/org/Name/tree/refs%2Fpr%2F3", "refs/pr/3"),
        ("hf://org/Name@v2", "v2"),
    ],
)
def test_a_pasted_address_names_its_repository(typed, revision):
    assert parse_repo(typed, "repo") == ("org/Name", revision)


@pytest.mark.parametrize(
    ("image", "version"),
    [
        ("nvcr.io/nvidia/vllm:26.05.post1-py3", "0.21.0"),
        ("vllm/vllm-openai:v0.26.0-aarch64-cu129-ubuntu2404", "0.26.0"),
        ("vllm/vllm-openai:latest", None),
        ("registry:5000/mine:v1.2.3", None),
    ],
)
def test_a_well_known_tag_tells_the_version(image, version):
    assert version_of_image(image) == version


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"concurency": 4}, "Did you mean 'concurrency'"),
        ({"max_model_len": 4096}, "under vllm_args"),
        ({"model": "org/name"}, "Did you mean 'repo'"),
        ({"profile": "bsae"}, "Did you mean 'base'"),
        ({"profile": None}, "names no model"),
        ({"profile": None, "repo": "a/b"}, "has no `image`"),
        ({"repo": "a/b", "path": "/c"}, "both"),
        ({"repo": "org/name:Q4_K_M"}, "GGUF"),
        ({"repo": "/srv/model"}, "as `path`"),
        ({"repo": "https://huggingface.co/datasets/a/b"}, "datasets"),
        ({"image": "two words"}, "must be an image"),
        ({"name": "my model"}, "letter or digit"),
        ({"name": "../etc"}, "letter or digit"),
        ({"name": 3.10}, "Put it in quotes"),
        ({"aliases": [4.0]}, "Put it in quotes"),
        ({"revision": 1234567}, "quotes"),
        ({"port": 60000}, "at most 55535"),
        ({"task": "rank"}, "one of generate, embed, rerank, transcribe"),
        ({"nodes": ["a", "a"]}, "twice"),
        ({"nodes": ["a", "b"], "vllm_args": {"tp": 3}}, "3 ranks"),
        ({"concurrency": 4, "vllm_args": {"gpu_memory_utilization": 0.5}}, "both concurrency"),
        ({"chat_template": "template.jinja"}, "lookup"),
        ({"extra_files": [{"url": "https://example.invalid/a"}]}, "sha256"),
        ({"vllm_args": {"port": 9000}}, "beside the model's `name`"),
        ({"vllm_args": "--api-k hunter2"}, "spark_vllm_api_key"),
        ({"env": {"HF_TOKEN": "hunter2"}}, "spark_vllm_hf_token"),
        ({"env": {"A B": 1}}, "not a variable's name"),
    ],
)
def test_mistakes_are_named(entry, message):
    with pytest.raises(SparkedgeError, match=message) as refused:
        one(**entry)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "is empty"),
        ("", "is empty"),
        ([{"name": name, "profile": "base"} for name in "aA"], "name 'a' twice"),
        ([{"name": name, "profile": "base", "aliases": ["x"]} for name in "ab"], "alias 'x' twice"),
        ([{"name": name, "profile": "base", "port": 8000} for name in "ab"], "port '8000' twice"),
    ],
)
def test_the_list_as_a_whole_is_checked(entries, message):
    with pytest.raises(SparkedgeError, match=message):
        resolve_models(entries, PROFILES)


@pytest.mark.parametrize("flags", [{"disable_log_stats": True}, "--disable-log-stats", ["--disable-log-stat"]])
def test_the_counters_that_tell_busy_from_hung_cannot_be_turned_off(flags):
    with pytest.raises(SparkedgeError, match=r"disable_log_stats.*stopped as hung"):
        one(vllm_args=flags)


@pytest.mark.parametrize("own", [{}, {"disable_log_stats": None}])
def test_a_pasted_command_runs_with_its_counters(own):
    entry = {"command": "vllm serve org/Model --disable-log-stats", "image": "local", "vllm_args": own}
    (model,) = resolve_models([entry], PROFILES)
    assert ("disable_log_stats" in model["vllm_args"], model["dropped"]) == (False, ["--disable-log-stats"])
