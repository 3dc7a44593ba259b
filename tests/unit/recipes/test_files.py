from pathlib import Path

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import read_entries

SAMPLES = Path(__file__).parent / "samples"
FORMATS = ("eugr", "sparkrun", "nvidia")
TWO, THREE = ["a", "b"], ["a", "b", "c"]


@pytest.fixture
def read(tmp_path):
    """The entry for a sample with some of its keys changed."""

    def entry_for(sample, changes=None, **keys):
        document = {**yaml.safe_load((SAMPLES / f"{sample}.yaml").read_text()), **(changes or {})}
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(document))
        return read_entries([{"recipe": tmp_path / "recipe.yaml", **keys}])[0]

    return entry_for


def sizes(entry):
    return entry.vllm_args.get("tensor_parallel_size", 1), entry.vllm_args.get("pipeline_parallel_size", 1)


@pytest.mark.parametrize("sample", FORMATS)
def test_each_format_gives_the_written_entry(sample):
    flags = {"tp": 1, "gpu_memory_utilization": 0.6, "sc": {"method": "mtp", "num_speculative_tokens": 3}}
    keys = {"repo": "acme/Chat-9B", "image": "eugr/spark-vllm:latest", "env": {"VLLM_MARLIN_USE_ATOMIC_ADD": 1}}
    (written,) = read_entries([{**keys, "vllm_args": flags}])
    (entry,) = read_entries([{"recipe": str(SAMPLES / f"{sample}.yaml")}])
    assert {**entry.to_wire(), "dropped": []} == written.to_wire()


def test_hooks_for_after_the_start_are_dropped(read):
    assert {"post_commands", "HF_TOKEN", "--port"} < set(read("sparkrun").dropped)


def test_the_entry_overrides_its_recipe(read):
    entry = read("eugr", name="mine", image="local", concurrency=4, vllm_args={"speculative_config": None})
    assert (entry.name, entry.image, entry.vllm_args) == ("mine", "local", {"tensor_parallel_size": 1})


def test_with_no_command_the_defaults_are_the_flags(read):
    defaults = {"port": 1, "tensor_parallel": 1, "length": "8K", "max_model_len": "{length}", "enforce_eager": True}
    entry = read("sparkrun", {"command": None, "defaults": defaults, "model_revision": "v2"}, concurrency=1)
    assert entry.vllm_args == {"tensor_parallel_size": 1, "max_model_len": 8192, "enforce_eager": True}
    assert entry.source == "acme/Chat-9B@v2"


def test_nested_json_keeps_its_closing_braces(read):
    command = """vllm serve {model} --hf-overrides '{"a":{"b":{drafted}}}'"""
    assert read("sparkrun", {"command": command}).vllm_args["hf_overrides"] == {"a": {"b": 3}}


def test_a_folder_in_the_command_gives_way_to_the_recipes_model(read):
    changes = {"command": "vllm serve /model", "volumes": ["/home/somebody/chat:/model:ro"]}
    assert read("sparkrun", changes).source == "acme/Chat-9B@main"


@pytest.mark.parametrize(
    ("changes", "keys", "expected"),
    [
        ({}, {}, (1, 1)),
        ({}, {"nodes": TWO}, (2, 1)),
        ({}, {"nodes": THREE}, (3, 1)),
        ({"command": "vllm serve a/b -tp 1 -pp 3"}, {"nodes": THREE}, (1, 3)),
        ({"command": "vllm serve a/b -tp 1 -pp 3"}, {"nodes": TWO}, (2, 1)),
        ({}, {"nodes": TWO, "vllm_args": {"pp": 2}}, (1, 2)),
        ({"cluster_only": True}, {"nodes": TWO}, (2, 1)),
    ],
)
def test_the_parallel_sizes_follow_the_entrys_nodes(read, changes, keys, expected):
    entry = read("eugr", changes, **keys)
    assert (sizes(entry), entry.obstacles) == (expected, [])


@pytest.mark.parametrize(
    ("sample", "changes", "nodes", "message"),
    [
        ("eugr", {"cluster_only": "true"}, [], "at least 2 Sparks"),
        ("eugr", {"solo_only": True}, TWO, "at most 1"),
        ("eugr", {"command": "vllm serve a/b -tp 2 --nnodes 2"}, [], "at least 2 Sparks"),
        ("sparkrun", {"min_nodes": 4, "max_nodes": None}, THREE, "at least 4 Sparks"),
        ("sparkrun", {}, THREE, "at most 2"),
        ("nvidia", {"topology": {"node_count": 2}}, [], "at least 2 Sparks"),
    ],
)
def test_another_number_of_nodes_is_an_obstacle(read, sample, changes, nodes, message):
    with pytest.raises(SparkedgeError, match=message):
        read(sample, changes, nodes=nodes).refuse_obstacles()


def test_a_profile_for_two_sparks_needs_them():
    profile = {"profile": "minimax-m2.7-nvfp4-two-sparks"}
    assert "at least 2 Sparks" in read_entries([profile])[0].obstacles[0]
    assert read_entries([{**profile, "nodes": TWO}])[0].obstacles == []


def test_privileges_for_the_fabric_are_dropped(read):
    container = {"privileged": True, "devices": ["/dev/infiniband"], "cap_add": ["IPC_LOCK"]}
    entry = read("sparkrun", {"min_nodes": 2, "executor_config": container}, nodes=TWO)
    assert "docker --privileged" in entry.dropped and entry.obstacles == []


def test_overrides_follow_the_nodes_and_the_hardware(read):
    overrides = [
        {"when": {"nodes": 1, "arch": ["sm_121"]}, "defaults": {"share": 0.5}},
        {"when": {"tp": {"gte": 2}, "config": {"drafted": 3}}, "env": {"BIG": 1}, "container": "big"},
        {"when": {"arch": {"ne": "sm_121"}}, "defaults": {"share": 0.9}},
        {"when": {"weather": "fine"}, "defaults": {"share": 0.9}},
    ]
    alone, pair = read("sparkrun", {"overrides": overrides}), read("sparkrun", {"overrides": overrides}, nodes=TWO)
    assert (alone.vllm_args["gpu_memory_utilization"], "BIG" in alone.env) == (0.5, False)
    assert (pair.vllm_args["gpu_memory_utilization"], pair.env["BIG"], pair.image) == (0.6, "1", "big")


def test_a_recipe_is_laid_over_the_one_that_it_includes(tmp_path):
    (tmp_path / "base.yml").write_text((SAMPLES / "sparkrun.yaml").read_text())
    (tmp_path / "mine.yaml").write_text(
        "include: base\ndefaults: {share: 0.3}\nenv: {VLLM_MARLIN_USE_ATOMIC_ADD: null}"
    )
    (entry,) = read_entries([{"recipe": tmp_path / "mine.yaml"}])
    assert (entry.repo, entry.vllm_args["gpu_memory_utilization"], entry.env) == ("acme/Chat-9B", 0.3, {})


def test_an_image_of_the_users_own_stands_for_a_source_build(read):
    assert read("eugr", {"build_args": ["--exp-b12x"]}).image == "eugr/spark-vllm-b12x:latest"
    assert read("eugr", {"build_args": ["--exp-mxfp4"]}, image="built-here").image == "built-here"


@pytest.mark.parametrize(
    ("sample", "changes", "message"),
    [
        ("sparkrun", {"runtime": "sglang", "command": None}, "not SGLang's flags"),
        ("sparkrun", {"runtime": "mine"}, "is for mine"),
        ("nvidia", {"backend": "trtllm"}, "is for TensorRT-LLM"),
        ("sparkrun", {"model": "acme/Chat:Q8_0"}, "GGUF"),
        ("eugr", {"build_args": ["--vllm-ref", "main"]}, "source build"),
        ("eugr", {"container": "vllm-node-mxfp4"}, "source build"),
        ("sparkrun", {"executor_config": {"privileged": True}}, "asks for --privileged"),
        ("sparkrun", {"executor_config": {"cap_add": ["SYS_ADMIN"]}}, "asks for --cap-add SYS_ADMIN"),
        ("sparkrun", {"executor_config": {"volumes": ["/srv/data:/data"]}}, "mount of /srv/data"),
        ("sparkrun", {"model": "/srv/data"}, "from a folder"),
        ("sparkrun", {"env": {"A": "{{ 1 + 1 }}"}}, "Jinja"),
        ("sparkrun", {"defaults": {"port": 1}}, "uses {tensor_parallel}"),
        ("sparkrun", {"defaults": {"share": "{share}"}}, "without end"),
        ("sparkrun", {"container": None}, "has no `image`"),
        ("sparkrun", {"include": "recipe"}, "leads back"),
        ("sparkrun", {"include": "@official/base"}, "same folder"),
        ("sparkrun", {"include": "absent"}, "absent.yaml"),
        ("sparkrun", {"model": None, "command": None}, "is no recipe, Compose file"),
        ("nvidia", {"serve": None}, "recipe.yaml"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(read, sample, changes, message):
    with pytest.raises(SparkedgeError) as refused:
        read(sample, changes)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"recipe": "https://example.invalid/recipe.yaml"}, "Save the recipe"),
        ({"recipe": "absent.yaml"}, "no recipe file"),
        ({"recipe": "a.yaml", "profile": "gpt-oss-20b"}, "both `profile` and `recipe`"),
        ({"profile": "gpt-oss-20b", "mounts": ["/a:/b:rw"]}, "read-only"),
        ({"profile": "gpt-oss-20b", "security_options": ["privileged"]}, "no security option"),
        ({"profile": "gpt-oss-20b", "trust_mod": True}, "Did you mean 'trust_mods'"),
    ],
)
def test_mistakes_in_the_entry_are_named(keys, message):
    with pytest.raises(SparkedgeError, match=message):
        read_entries([keys])
