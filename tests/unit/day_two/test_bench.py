import json
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.files import write_atomic
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import Endpoint
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.planned import Image, Weights
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.task import GENERATE
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.release import Release
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.bench.load import Load
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.bench.measure import (
    loads_for,
    read_loads,
    read_prompts,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.bench.recordings import send_recordings
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.bench.setup import describe_setup
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.bench.table import table
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.bench.watch import Extremes, watching

SIZES = {"rounds": "2", "prompt_tokens": "1,024", "output_tokens": 256}


@pytest.mark.parametrize("streams", [[4, 1], "1, 4", "[1, 4, 4]"])
def test_streams_are_read_as_typed(streams):
    assert read_loads({**SIZES, "streams": streams}) == [Load(1, 2, 1024, 256), Load(4, 2, 1024, 256)]


@pytest.mark.parametrize("streams", [[], 0, "many", 100000])
def test_a_load_is_bounded(streams):
    with pytest.raises(SparkedgeError, match="streams"):
        read_loads({**SIZES, "streams": streams})


@pytest.mark.parametrize(
    ("load", "context", "lengths"),
    [
        ((1024, 256), 32768, (1024, 256)),
        ((1024, 256), 1024, (737, 184)),
        ((1024, 0), 256, (230, 0)),
        ((9000, 1), 512, (460, 1)),
    ],
)
def test_a_load_is_cut_to_the_context(load, context, lengths):
    assert Load(1, 1, *load).within(context) == Load(1, 1, *lengths)


def test_failed_requests_give_no_figure():
    result = {"completed": 5, "output_throughput": 900, "output": "Error 0: Internal Server Error\n"}
    with pytest.raises(SparkedgeError, match=r"Only 5 of 8 .*Internal Server Error"):
        Load(4, 2, 10, 10).figures("qwen", result, Extremes(1))


def test_the_lowest_memory_is_kept(tmp_path):
    meminfo = tmp_path / "meminfo"

    def set_available(gib):
        write_atomic(meminfo, f"MemTotal: {2**27} kB\nMemAvailable: {gib * 2**20} kB\n")

    set_available(40)
    with watching(gpu=False, meminfo=meminfo) as seen:
        set_available(12)
        deadline = time.monotonic() + 30
        while seen.lowest_available_gib > 12 and time.monotonic() < deadline:
            time.sleep(0.05)
        set_available(40)
    assert seen.lowest_available_gib == 12


@pytest.fixture
def release():
    entry = {
        "profile": "mine",
        "repo": "Qwen/Qwen3",
        "task": "generate",
        "image": "canary.corp:5000/vllm:1",
        "published_speed": {"tokens_per_second": {"1": 52, "10": 150}},
        "env": {"VLLM_TEST_FORCE_FP8_MARLIN": "1", "VLLM_S3_SECRET": "canary", "VLLM_X": "sk-canary", "PIN": "canary"},
    }
    vllm_args = {
        "max_num_batched_tokens": 8192,
        "kv_cache_dtype": "fp8",
        "speculative_config": {"method": "mtp", "model": "/home/canary/draft"},
        "otlp_traces_endpoint": "https://canary@traces.corp",
        "allowed_media_domains": ["canary"],
    }
    image = Image("sha256:1", "0.26.0", [])
    return Release("r", Entry("qwen", **entry), Weights("c", {}, 1), image, "/srv/canary", 8000, vllm_args, 4096, 80)


def test_the_set_up_keeps_the_recipe_and_nothing_private(release):
    setup = describe_setup(release, gpu=None)
    assert "canary" not in json.dumps(setup)
    assert setup["vllm_args"]["max_num_batched_tokens"] == 8192
    assert setup["vllm_args"]["speculative_config"]["method"] == "mtp"
    assert (setup["image"], setup["env"]["VLLM_TEST_FORCE_FP8_MARLIN"]) == ("vllm:1", "1")


def test_published_figures_stand_beside_measured_ones(release):
    result = {"completed": 3, "request_throughput": 0.2, "output_throughput": 48.04, "median_ttft_ms": 210.2}
    run = Load(1, 3, 1024, 256).figures("qwen", result, Extremes(31.5))
    rows = [line.split() for line in table(release, [run], None).splitlines()]
    assert rows[2:4] == [["1", "48.0", "52", "210", "31.5"], ["10", "-", "150", "-", "-"]]


@pytest.mark.parametrize("prompts", [["code", "prose"], "Code, prose", '["code", "prose", "code"]'])
def test_kinds_of_prompt_are_read_as_typed(prompts):
    assert read_prompts(prompts) == ["code", "prose"]


def test_an_unknown_kind_of_prompt_is_named():
    with pytest.raises(SparkedgeError, match=r"prompts has 'coding'.* The kinds are: random, code, prose"):
        read_prompts("coding")


@pytest.mark.parametrize(
    ("task", "speculates", "asked", "sent"),
    [
        ("generate", False, [], ["random"]),
        ("generate", True, [], ["random", "code", "prose"]),
        ("generate", False, ["prose"], ["prose"]),
        ("embed", False, ["code", "prose"], ["random"]),
        ("transcribe", False, ["code"], ["silence"]),
    ],
)
def test_text_goes_unasked_only_to_a_model_that_speculates(release, task, speculates, asked, sent):
    release = replace(
        release, entry=replace(release.entry, task=task), vllm_args=release.vllm_args if speculates else {}
    )
    assert [load.prompts for load in loads_for(release, [Load(1, 3, 1024, 256)], asked)] == sent


@pytest.mark.parametrize("kind", ["code", "prose"])
def test_the_default_load_repeats_no_text_and_lets_answers_end(kind):
    load = Load(16, 3, 1024, 256, kind)
    key, dataset = load.stdin("sk-key").split("\n")
    assert key == "sk-key"
    assert len({row["conversations"][0]["value"] for row in json.loads(dataset)}) == load.requests
    assert "--ignore-eos" not in load.command(GENERATE, "http://127.0.0.1:8000", "qwen", "/weights", False)


@pytest.mark.parametrize(("asked", "context", "given"), [(256, 512, 256), (8192, 262144, 1920), (1024, 512, 384)])
def test_an_answer_to_text_leaves_room_for_its_prompt(asked, context, given):
    """vLLM's reader would drop every prompt at more than 2,048 tokens in all."""
    assert Load(1, 1, 1024, asked, "code").within(context).output_tokens == given


def test_each_kind_of_prompt_has_a_row_with_its_acceptance_rate(release):
    result = {"completed": 3, "request_throughput": 0.4, "output_throughput": 90, "median_ttft_ms": 80}
    result |= {"total_input_tokens": 150, "total_output_tokens": 600}
    runs = [
        Load(1, 3, 1024, 256, kind).figures("qwen", {**result, "spec_decode_acceptance_rate": rate}, Extremes(31.5))
        for kind, rate in (("random", 0.0), ("code", 71.26))
    ]
    lines = table(release, runs, None).splitlines()
    assert lines[1].endswith("prompts  draft accepted, %")
    assert [line.split()[-2:] for line in lines[2:5]] == [["random", "0.0"], ["code", "71.3"], ["-", "-"]]
    assert "A request for code, on average: 50 tokens in, 200 out." in lines


def test_a_transcript_that_breaks_off_gives_no_figure():
    class Dying(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b'HTTP/1.0 200 OK\r\n\r\ndata: {"error": {"message": "EngineCore died"}}\n\n')

    with ThreadingHTTPServer(("127.0.0.1", 0), Dying) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with pytest.raises(SparkedgeError, match=r"broke off.*EngineCore died"):
                send_recordings(Endpoint(f"http://127.0.0.1:{server.server_port}"), "whisper", Load(2, 1, 1, 1))
        finally:
            server.shutdown()
