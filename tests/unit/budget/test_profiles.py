"""The shipped profiles, on a GB10's figures."""

import re
import shlex

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.budget.budget import read_pool
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.engines.vllm import VLLM
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.parts import sources_of
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.version import parse_version
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profile_verdicts import survey
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import SHIPPED, load_profiles
from tests.unit.budget.support import GB10_GIB, advised, plan

PROFILES = load_profiles()
# vLLM's, with a geometry that is known for certain.
FORECAST = [name for name, one in PROFILES.items() if "model_config" in one and "flash-next" not in name]
CHAT = [name for name in PROFILES if "task" not in PROFILES[name]]
DEFAULT, DFLASH, MINIMAX = "qwen3.6-35b-a3b-nvfp4", "qwen3.8-27b-nvfp4-dflash", "minimax-m2.7-nvfp4-two-sparks"


def resolved(*names):
    return [entry.to_wire() for entry in resolve_models(list(names), PROFILES)]


def on_its_sparks(name, **keys):
    return {"profile": name, "nodes": ["a", "b"] if "min_nodes" in PROFILES[name] else [], **keys}


@pytest.mark.parametrize("total", [119.56, GB10_GIB])
@pytest.mark.parametrize("name", [*FORECAST, "gpt-oss-120b-gguf", "qwen3.8-27b-nvfp4-sglang"])
def test_each_profile_fits_but_the_one_that_froze_a_spark(name, total):
    result = plan(*resolved(on_its_sparks(name)), total_gib=total)
    assert result["verdict"] == ("risky" if name == "gpt-oss-120b" else "fits")
    assert result["warnings"] == []


@pytest.mark.parametrize("name", PROFILES)
def test_each_profile_is_documented(name):
    profile = PROFILES[name]
    assert profile["summary"] and profile["differences"] and profile["sources"].keys() == {"recipe", "geometry"}
    assert f"`{name}`" in (SHIPPED.resolve().parents[2] / "docs" / "models.md").read_text()


# By profile: the tokens in a block, and a block's bytes for each token. The first figure is in its source's log.
HYBRIDS = {"qwen3.6-35b": (2096, 10 * 1024), "qwen3.6-27b": (1568, 16 * 2048), "nemotron-3-nano-30b": (4176, 6 * 512)}
HYBRIDS["qwen3.8-27b"] = (1648, 5 * 2048)  # computed, for 7 drafted tokens and a draft of 5 layers


def test_flash_next_fits_once_its_entry_grants_what_it_needs():
    name, options = "qwen3.8-flash-next-fp4", ["seccomp=unconfined", "apparmor=unconfined"]
    assert "security option seccomp=unconfined" in plan(*resolved(name))["reasons"][0]
    assert plan(*resolved({"profile": name, "security_options": options}))["verdict"] == "fits"


@pytest.mark.parametrize(("flags", "verdict"), [({}, "refused"), ({"language_model_only": True}, "fits")])
def test_gemma_4_needs_a_batch_that_holds_a_video(flags, verdict):
    """vllm-project/recipes#441"""
    flags = {"max_num_batched_tokens": 2048, **flags}
    assert plan(*resolved({"profile": "gemma-4-26b-a4b-nvfp4-mtp", "vllm_args": flags}))["verdict"] == verdict


def test_minimax_with_instanttensor_has_too_little_cache_at_0_8():
    """eugr/spark-vllm-docker#396, with an AWQ checkpoint"""
    flags = {"gpu_memory_utilization": 0.8, "load_format": "instanttensor", "kv_cache_dtype": None}
    (entry,) = resolved(on_its_sparks(MINIMAX, vllm_args=flags))
    result = plan({**entry, "checkpoint_gib": 121, "vllm_version": "0.29.1"})
    assert result["verdict"] == "risky"
    assert result["models"][0]["kv_gib_range"][0] < 22.5  # what the start had


@pytest.mark.parametrize("name", FORECAST)
def test_no_concurrency_breaks_a_limit_of_vllm(name):
    block, token_bytes = next((sizes for start, sizes in HYBRIDS.items() if name.startswith(start)), (0, 0))
    assert bool(block) == bool({"linear_num_value_heads", "mamba_num_heads"} & PROFILES[name]["model_config"].keys())
    for concurrency in range(1, 65):
        # A profile's own cap on sequences is its source's choice, and no limit of vLLM.
        own = {"max_num_seqs": None}
        (entry,) = resolved(on_its_sparks(name, concurrency=concurrency, vllm_args=own))
        result = plan(entry, total_gib=2048)  # where the host's size stands in the way of none
        flags = result["models"][0]["vllm_args"]
        sequences, batch = flags.get("max_num_seqs", 256), flags.get("max_num_batched_tokens", 2048)
        assert result["verdict"] == "fits"
        assert concurrency <= sequences <= batch
        if block:
            assert sequences <= flags["kv_cache_memory_bytes"] // (block * token_bytes)
            assert batch >= block or name == DFLASH  # vLLM 0.31 has no such limit


def test_the_field_reports_qwen_is_exact():
    reported = """--tensor-parallel-size 1 --gpu-memory-utilization 0.70 --max-model-len 32768 --kv-cache-dtype fp8
        --max-num-batched-tokens 8192 --enable-prefix-caching --trust-remote-code --enable-auto-tool-choice
        --tool-call-parser qwen3_coder --reasoning-parser qwen3"""
    (model,) = resolved("qwen3.6-35b-a3b-fp8")
    assert (model["repo"], model["image"]) == ("Qwen/Qwen3.6-35B-A3B-FP8", "nvcr.io/nvidia/vllm:26.05.post1-py3")
    fair = {"long_prefill_token_threshold": 5240}  # The report leaves that open.
    assert plan(model)["models"][0]["vllm_args"] == {**VLLM.clean_flags(shlex.split(reported), "the report"), **fair}


def test_the_readme_names_the_fastest_profile():
    speeds = {
        name: each["published_speed"]["tokens_per_second"]["1"]
        for name, each in PROFILES.items()
        if "published_speed" in each
    }
    fastest = max(speeds, key=speeds.get)
    readme = " ".join((SHIPPED.resolve().parents[2] / "README.md").read_text().split())
    assert re.search(rf"fastest [^`]*`{re.escape(fastest)}`[^.]* {speeds[fastest]} tokens", readme)


@pytest.mark.parametrize("inventory", ["hosts.yml", "one-spark.yml"])
def test_each_example_has_room_for_a_coding_agents_32000_output_tokens(inventory):
    """farion1231/cc-switch#1022"""
    example = yaml.safe_load((SHIPPED.resolve().parents[2] / "inventory" / inventory).read_text())
    (entry,) = resolved(*example["spark"]["vars"]["spark_vllm_models"])
    result = plan(entry)
    assert (result["verdict"], entry["profile"], entry["vllm_version"]) == ("fits", DEFAULT, "0.31.0")
    assert result["models"][0]["max_model_len"] - 32000 >= 200000
    assert result["models"][0]["max_concurrency"] >= 8
    assert "no gap" in result["report"]


@pytest.mark.parametrize("total", [58, 62])
def test_on_a_64_gb_spark_the_plan_names_a_size_of_the_default_that_fits(total):
    models = resolved(DEFAULT)
    after = plan(*advised(models, plan(*models, total_gib=total)), total_gib=total)
    assert (after["verdict"], after["models"][0]["max_model_len"]) == ("fits", 262144)
    assert after["models"][0]["max_concurrency"] >= 4


def test_the_default_is_the_mtp_profile_without_its_draft_and_its_risk():
    plain, drafting = resolved(DEFAULT, f"{DEFAULT}-mtp")
    assert drafting["vllm_args"].pop("speculative_config")["method"] == "mtp"
    assert all(plain[key] == drafting[key] for key in ("repo", "revision", "image", "vllm_args"))
    assert "risk" not in PROFILES[DEFAULT] and "corrupt output" in PROFILES[f"{DEFAULT}-mtp"]["risk"]


@pytest.mark.parametrize("name", [name for name in PROFILES if name not in CHAT])
def test_each_small_model_fits_beside_the_default(name):
    default, small = resolved(DEFAULT, name)
    assert plan(default, small)["verdict"] == "fits"
    assert small["image"] == default["image"] or small["task"] == "transcribe"


@pytest.mark.parametrize("name", [name for name in CHAT if "engine" not in PROFILES[name]])
def test_each_chat_profile_has_tools_and_a_prefix_cache(name):
    (entry,) = resolved(name)
    flags = entry["vllm_args"]
    is_on_by_default = not name.startswith(tuple(HYBRIDS)) or parse_version(entry["vllm_version"]) >= (0, 28)
    assert flags["enable_auto_tool_choice"] and flags["tool_call_parser"]
    assert flags.get("enable_prefix_caching", is_on_by_default)


@pytest.mark.parametrize("name", CHAT)
def test_each_chat_profile_must_know_the_answers_while_its_weights_are_its_own(name):
    def is_capable(**keys):
        return resolved({"profile": name, **keys})[0]["gate"]["capable"]

    assert is_capable() and is_capable(gate={"waive": ["speed"]})
    assert not is_capable(repo="org/other") and not is_capable(path="/srv/other")


@pytest.mark.parametrize("name", PROFILES)
def test_no_profile_runs_code_from_a_moving_branch_or_tag(name):
    (entry,) = resolve_models([name], PROFILES)
    assert not entry.image.endswith((":latest", ":nightly"))
    if entry.vllm_args.get("trust_remote_code"):
        assert all(re.fullmatch("[0-9a-f]{40}", one.revision) for one in (entry, *sources_of(entry)))


@pytest.mark.parametrize("plain", ["gpt-oss-20b", "qwen3.6-27b-fp8", "nemotron-3-nano-30b-a3b-nvfp4"])
def test_a_former_twin_leads_to_its_plain_profile(plain):
    with pytest.raises(SparkedgeError, match=f"Did you mean '{plain}'"):
        resolved(f"{plain}-tools")


@pytest.mark.parametrize(
    ("entries", "verdict"),
    [
        ([{"profile": DFLASH, "concurrency": 8}], "refused"),
        ([{"profile": DFLASH, "concurrency": 4}], "risky"),
        ([{"profile": DFLASH, "vllm_args": {"gpu_memory_utilization": 0.7}}], "risky"),
        ([{"profile": DFLASH, "vllm_args": {"gpu_memory_utilization": 0.9}}], "refused"),
        ([{"profile": DFLASH, "vllm_args": {"gpu_memory_utilization": None, "kv_cache_memory_bytes": "60G"}}], "risky"),
        ([{"profile": DFLASH, "concurrency": 8, "on_demand": True}], "refused"),
        ([DFLASH, "qwen3-embedding-0.6b"], "risky"),
    ],
)
def test_verdicts_and_advice_obey_a_profiles_ceiling(entries, verdict):
    models = resolved(*entries)
    result = plan(*models)
    assert result["verdict"] == verdict
    assert "ceiling is 0.60 of the memory" in result["reasons"][0]
    assert ("accept_risk" in result["report"]) == (verdict == "risky")
    after = plan(*advised(models, result))
    assert after["verdict"] == "fits"
    assert after["host_left_gib"] >= 0.4 * GB10_GIB - 0.01


def test_advice_does_not_cross_a_ceiling_to_mend_something_else():
    (model,) = resolved({"profile": DFLASH, "vllm_args": {"gpu_memory_utilization": 0.3}})
    after = plan(*advised([model], plan(model, total_gib=64)), total_gib=64)
    assert after["verdict"] == "fits" and after["host_left_gib"] >= 0.4 * 64 - 0.01


def test_a_start_beside_its_neighbours_clears_them_and_not_its_own_excess():
    def verdict(share):
        own, other = resolved({"profile": DFLASH, "vllm_args": {"gpu_memory_utilization": share}}, "bge-reranker-v2-m3")
        return plan({**own, "measured": {"lowest_available_gib": 20}}, other)["verdict"]

    assert (verdict(0.6), verdict(0.65)) == ("fits", "risky")


@pytest.mark.parametrize(("sparks", "verdict"), [(1, "refused"), (2, "fits"), (3, "fits")])
def test_a_profile_for_two_sparks_is_not_for_one(sparks, verdict):
    listing = survey(PROFILES, read_pool({"total_gib": GB10_GIB}), sparks)
    assert {one["name"]: one["verdict"] for one in listing["profiles"]}[MINIMAX] == verdict
    alone = plan(*resolved(MINIMAX))
    assert alone["verdict"] == "refused" and "needs at least 2 Sparks" in alone["reasons"][0]


@pytest.mark.parametrize(
    ("name", "logged_block_size", "block_token_bytes", "state_blocks"),
    [
        ("qwen3.6-35b-a3b-fp8-marlin", 2096, 10 * 1024, 3),
        ("qwen3.6-27b-fp8", 1568, 16 * 2048, 3),
        ("nemotron-3-nano-30b-a3b-nvfp4", 4176, 6 * 512, 4),
    ],
)
def test_the_geometry_gives_the_block_size_in_the_sources_log(name, logged_block_size, block_token_bytes, state_blocks):
    blocks = -(-131072 // logged_block_size) + state_blocks
    expected = blocks * logged_block_size * block_token_bytes / 2**30
    as_logged = {"profile": name, "vllm_args": {"enable_prefix_caching": False}}
    assert plan(*resolved(as_logged))["models"][0]["request_gib"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", [name for name in PROFILES if name.startswith("gpt-oss") and name in FORECAST])
def test_gpt_oss_has_its_vocabulary_offline(name):
    (model,) = resolved(name)
    assert model["env"]["TIKTOKEN_ENCODINGS_BASE"] == "/opt/extra"
    assert "o200k_base.tiktoken" in [file["name"] for file in model["extra_files"]]


def test_a_users_folder_adds_and_replaces_profiles(tmp_path):
    (tmp_path / "Mine.yaml").write_bytes(b"\xef\xbb\xbfrepo: org/mine\r\nimage: mine\r\n")
    (tmp_path / "gpt-oss-20b.yml").write_text("repo: org/other\nimage: mine\n")
    (tmp_path / "notes.txt").write_text("{")
    profiles = load_profiles(str(tmp_path))
    assert [model.repo for model in resolve_models(["mine", "gpt-oss-20b"], profiles)] == ["org/mine", "org/other"]
    listing = survey(profiles, read_pool({"total_gib": GB10_GIB}))
    assert len(listing["profiles"]) == len(PROFILES) - 2  # GLM has no geometry either
    assert "mine: has no model_config" in listing["report"]


def test_a_broken_profile_or_folder_is_named(tmp_path):
    with pytest.raises(SparkedgeError, match="not a folder on the controller"):
        load_profiles([tmp_path / "absent"])
    (tmp_path / "bad.yml").write_text("repo: a\n\timage: b\n")
    with pytest.raises(SparkedgeError, match=r"bad\.yml is not valid YAML at line 2"):
        load_profiles([tmp_path])
