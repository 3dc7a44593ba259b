"""Compose files, launch scripts and vLLM's own files, as their owners publish and save them."""

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.models import resolve_models

WRITTEN = {
    "repo": "acme/Chat-9B",
    "image": "vllm/vllm-openai:v0.31.0",
    "env": {"NCCL_DEBUG": "WARN", "MODE": "off"},
    "vllm_args": {"gpu_memory_utilization": 0.3, "trust_remote_code": True, "sc": {"method": "mtp"}},
}
FOLDED = """\
services:
  web:
    image: ghcr.io/open-webui/open-webui:main
    environment: [OPENAI_API_BASE_URL=http://vllm:8000/v1]
  engine:
    image: vllm/vllm-openai:${TAG:-v0.31.0}
    environment:
      - HF_TOKEN=${HF_TOKEN}
      - NCCL_DEBUG=${NCCL_DEBUG:-WARN}
      - MODE=off
      - VLLM_API_KEY
    volumes:
      - ~/.cache/huggingface:/root/.cache/huggingface
    command: >
      ${MODEL:-acme/Chat-9B} --port 8000
      --gpu-memory-utilization ${SHARE:-${OLD_SHARE:-0.3}} --trust-remote-code
      --speculative-config '{"method": "mtp"}'
"""
ANCHORED = """\
x-engine: &engine
  image: vllm/vllm-openai:v0.31.0
  entrypoint: [bash, -lc]
  environment: {NCCL_DEBUG: WARN, MODE: off, HF_HOME: /store}
  volumes: [{type: bind, source: ./store, target: /store}]
services:
  engine:
    <<: *engine
    command:
      - |
        SHARE=0.3
        exec vllm serve acme/Chat-9B --gpu-memory-utilization $$SHARE \\
          --trust-remote-code --speculative-config '{"method": "mtp"}'
"""
SCRIPT = """\
#!/usr/bin/env bash
set -euo pipefail
HERE="$(cd "$(dirname "$0")" && pwd)"
MODEL="${MODEL:-acme/Chat-9B}"  # it's the small one
: "${SHARE:=0.3}"
TIMEOUT=600
say() { echo "[launch] $*"; }
if ! command -v docker > /dev/null; then
  say "Install Docker, and then docker run it."
  exit 1
fi
FLAGS=(
  --gpu-memory-utilization "$SHARE"  # of all memory
  --trust-remote-code
)
FLAGS+=(--speculative-config '{"method": "mtp"}')
docker rm -f chat > /dev/null 2>&1 || true
docker run -d --name chat --gpus all -e NCCL_DEBUG=WARN -e MODE=off \\
  vllm/vllm-openai:v0.31.0 "$MODEL" "${FLAGS[@]}" "$@"
until curl -sf localhost:8000/health; do sleep 5; done
docker logs chat | tail -n 5
cat <<END
It's up.
END
"""
CONFIG = """\
model: acme/Chat-9B
port: 8000
gpu-memory-utilization: 0.3
trust_remote_code: true
speculative-config: {method: mtp}
"""
PROJECT = """\
model:
  model_id: acme/Chat-9B-BF16
  docker_image: {nvidia: {cu130: "vllm/vllm-openai:v0.31.0"}, amd: other}
  base_args: [--trust-remote-code]
  base_env: {NCCL_DEBUG: WARN}
features:
  speculation:
    default_mode: mtp
    modes:
      ngram: {args: [--speculative-config, '{"method": "ngram"}']}
      mtp: {args: [--speculative-config, '{"method": "mtp"}']}
  text_only: {args: [--language-model-only]}
opt_in_features: [text_only]
variants:
  default: {}
  small:
    model_id: acme/Chat-9B
    extra_args: [--gpu-memory-utilization, "0.9"]
    hardware_overrides:
      dgx_spark_gb10: {extra_args: [--gpu-memory-utilization 0.3]}
      rtx_5090: {extra_args: [--enforce-eager]}
hardware_overrides:
  blackwell: {extra_env: {MODE: "off"}}
  amd: {extra_env: {VLLM_ROCM_USE_AITER: "1"}}
"""
FILES = {
    "folded.yml": FOLDED,
    "anchored.yml": ANCHORED,
    "start.sh": SCRIPT,
    "config.yaml": CONFIG,
    "model.yaml": PROJECT,
}
SAVED = {
    "plain": str.encode,
    "on Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "with no last line end": lambda text: text.rstrip().encode(),
}


@pytest.fixture
def read(tmp_path):
    def entry_for(name, content, **keys):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return resolve_models([{"recipe": str(tmp_path / name), **keys}], {})[0]

    return entry_for


def pasted(command, **keys):
    return resolve_models([{"command": command, "image": "vllm:1", **keys}], {})[0]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_written_entry(read, name, saved):
    keys = {key: WRITTEN[key] for key in ("image", "env")} if name == "config.yaml" else {}
    entry = read(name, SAVED[saved](FILES[name]), **keys)
    assert {**entry.to_wire(), "dropped": []} == resolve_models([WRITTEN], {})[0].to_wire()


def test_yaml_may_be_utf_16_and_a_script_is_told_to_be_utf_8(read):
    assert read("compose.yml", FOLDED.encode("utf-16")).repo == "acme/Chat-9B"
    with pytest.raises(SparkedgeError, match="Save it as UTF-8"):
        read("start.sh", SCRIPT.encode("utf-16"))


def test_what_is_left_out_is_named(read, tmp_path):
    (tmp_path / ".env").write_text("SHARE=0.9\n")
    compose = read("compose.yml", FOLDED)
    assert compose.vllm_args["gpu_memory_utilization"] == 0.3
    assert {"HF_TOKEN", "--port", "the .env beside it (a variable has its default)"} < set(compose.dropped)
    assert "its conditions, loops and functions" in read("start.sh", SCRIPT).dropped
    assert "the optional feature text_only" in read("model.yaml", PROJECT).dropped


def test_the_entry_chooses_among_several(read):
    two = ANCHORED + "  other: {<<: *engine, command: [vllm serve acme/Other]}\n"
    with pytest.raises(SparkedgeError, match="has the services engine, other"):
        read("compose.yml", two)
    with pytest.raises(SparkedgeError, match="Did you mean 'other'"):
        read("compose.yml", two, service="othr")
    assert read("compose.yml", two, service="other").repo == "acme/Other"
    assert read("model.yaml", PROJECT, service="default").repo == "acme/Chat-9B-BF16"


def test_a_value_that_only_a_shell_knows_can_come_from_the_entry(read):
    script = SCRIPT.replace("TIMEOUT=600", 'if [ -n "$BIG" ]; then SHARE=0.8; fi')
    with pytest.raises(SparkedgeError, match="leaves --gpu-memory-utilization"):
        read("start.sh", script)
    assert (
        read("start.sh", script, vllm_args={"gpu_memory_utilization": 0.5}).vllm_args["gpu_memory_utilization"] == 0.5
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (
            "a.sh",
            'A=(--port 1)\n[ -n "$X" ] && A+=(--enforce-eager)\nvllm serve a/b "${A[@]}"',
            "only a shell could fill",
        ),
        ("a.sh", 'N=1\nA=(--max-num-seqs $N)\nN=2\nvllm serve a/b --seed 1 "${A[@]}"', "for a shell to fill in"),
        ("a.sh", "if true; then\n  vllm serve a/b\nfi", "inside a condition"),
        ("a.sh", "pip install thing\nvllm serve a/b", "runs `pip`"),
        ("a.sh", "vllm serve a/b &\nvllm serve a/c", "must start one server"),
        ("a.sh", "X=ab\n" + "X=$X$X\n" * 60, "more than 100,000 characters"),
        ("a.sh", "A=(a)\n" + 'A+=("${A[@]}")\n' * 60, "more than 100,000 characters"),
        ("a.yml", "services: {a: {image: vllm, privileged: true, command: a/b}}", "asks for --privileged"),
        ("a.yml", "services: {a: {image: vllm, volumes: ['/:/host'], command: a/b}}", "a mount of / at /host"),
        ("a.yml", "services: {a: {build: ., command: vllm serve a/b}}", "needs a source build"),
        ("a.yml", "services: {a: {extends: b}}", "docker compose config"),
        ("a.yml", "services: {a: {image: ollama/ollama}}", "is for Ollama"),
        ("a.yml", "models:\n  chat:\n    cmd: llama-server", "llama-swap"),
        ("a.yml", "apiVersion: apps/v1\nkind: Deployment", "Kubernetes"),
        ("a.service", "[Unit]\n[Service]\nExecStart=vllm serve a/b", "a systemd unit"),
        ("a.yml", "<!DOCTYPE html>\n<html>", "a web page"),
        ("a.yml", "a: " + "[" * 50 + "]" * 50, "nested more than 40 deep"),
        ("a.yml", "a: " + "[" * 100_000, "nest"),
        ("a.sh", "docker compose run --rm vllm serve a/b", "Name the Compose file"),
        ("a.yml", "a: &a [*a]", "aliases are written out"),
        ("a.yml", "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "written out"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, name, text, cause):
    with pytest.raises(SparkedgeError, match=cause):
        read(name, text)


def test_a_file_in_the_models_folder_follows_the_model():
    line = "docker run -v /srv/w:/w vllm/vllm-openai /w/big --chat-template /w/big/tools.jinja"
    entry = pasted(line)
    assert (entry.path, entry.vllm_args["chat_template"]) == ("/srv/w/big", "/models/local/tools.jinja")
    assert "the mount at /w" in entry.dropped
    assert pasted(line, repo="acme/big").vllm_args["chat_template"] == "tools.jinja"
    with pytest.raises(SparkedgeError, match="a mount of /srv/w at /w"):
        pasted(line.replace("big/tools", "tools"))


def test_values_keep_their_meaning():
    entry = pasted("vllm serve a/b --default-chat-template-kwargs.effort=off", env=["NCCL_DEBUG=${NCCL_DEBUG:-WARN}"])
    assert (entry.env, entry.vllm_args["default_chat_template_kwargs"]) == ({"NCCL_DEBUG": "WARN"}, {"effort": "off"})


@pytest.mark.parametrize(
    "command",
    [
        "docker rm -f x || true\nvllm serve org/m",
        "/usr/bin/env A=1 vllm serve org/m",
        'vllm serve org/m --allowed-media-domains ""',
        "vllm serve --port 1 org/m",
        "vllm serve --trust-remote-code org/m",
        "docker run -v ~/store:/models -e HF_HOME=/models vllm/vllm-openai org/m",
        ["org/m", "--enforce-eager"],
    ],
)
def test_common_lines_are_accepted(command):
    assert pasted(command).repo == "org/m"


def test_local_tags_and_builds_are_told_apart(read):
    recipe = "model: a/b\ncontainer: {}\nruntime: vllm\n".format
    published = resolve_models([{"command": "docker run vllm-node vllm serve a/b"}], {})[0].image
    assert published == read("a.yml", recipe("sparkrun-eugr-vllm-tf5")).image == "eugr/spark-vllm:latest"
    assert read("a.yml", recipe("alice/vllm:1") + "builder: alice").image == "alice/vllm:1"
    with pytest.raises(SparkedgeError, match="needs a source build"):
        read("a.yml", recipe("vllm-node") + "runtime_config: {build_args: [--apply-vllm-pr, '1']}")
    with pytest.raises(SparkedgeError, match="trust_mods"):
        read("a.yml", recipe("vllm-node") + "runtime_config: {mods: [mods/one]}")
