import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.entry import Entry, Mount
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.parts import sources_of
from ansible_collections.sparkedge.inference.plugins.plugin_utils._settings.profiles import read_entries

IMAGE = "vllm/vllm-openai:v0.26.0"
FLAGS = """--max-model-len 32K --limit-mm-per-prompt '{"image": 0}'"""


def pasted(command, **keys):
    return read_entries([{"command": command, "image": IMAGE, **keys}])[0]


@pytest.mark.parametrize(
    "command",
    [
        f"A=1 vllm serve org/Model {FLAGS}",
        f"$ export A=1\n$ vllm serve org/Model \\\n>   {FLAGS}\n",
        f"(venv) me@spark-1:~/work$ A=1 vllm serve 'org/Model' {FLAGS} > log 2>&1 &",
        f"# A=1\nexport A=1 && nohup /opt/bin/vllm serve org/Model {FLAGS} 2>&1 | tee log",
        f"# export A=1\n# vllm serve org/Model {FLAGS}",
        f'```bash\r\nexport A="1"  # why\r\nvllm serve org/Model \\ \r\n  {FLAGS} \\\r\n```',
        f"export A=1 vllm serve org/Model \\ {FLAGS}",  # as a folded YAML text has it
        f"A=1\nvllm serve org/Model\n  {FLAGS}",
        f"A=1 vllm serve org/Model \\\n  # --enforce-eager \\\n  {FLAGS}",
        f"A=1 vllm\xa0serve org/Model {FLAGS}".replace("--max", "\u2013max")
        .replace("'{", "\u2018{")
        .replace("}'", "}\u2019"),
        'M=org/Model; A=${B:-1} vllm serve "$M" --max-model-len=32768 --limit-mm-per-prompt "{\\"image\\": 0}"',
        f"A=1 vllm serve org/Model --max-model-len 8 {FLAGS}",
        f"env A=1 python3 -m vllm.entrypoints.openai.api_server --model org/Model {FLAGS}",
        f"A=1 uv run vllm serve --model=org/Model --port $PORT --api-key <your key> {FLAGS}",
        f"sudo docker run --rm -itd --gpus all -p8000:8000 -e A=1 {IMAGE} --model org/Model {FLAGS}",
        f"export A=1 B=2\ndocker run -e A -v $(pwd)/hf:/root/.cache/huggingface {IMAGE} org/Model {FLAGS}",
        f"docker run --env=A=1 --entrypoint vllm {IMAGE} serve org/Model {FLAGS}",
        f"docker pull x; docker run --ipc=host --cap-add IPC_LOCK {IMAGE} env A=1 vllm serve org/Model {FLAGS}",
        f'docker run {IMAGE} bash -lc "A=1 vllm serve org/Model --max-model-len 32K --limit-mm-per-prompt.image 0"',
        ["A=1", "vllm", "serve", "org/Model", "--max-model-len", 32768, "--limit-mm-per-prompt", '{"image": 0}'],
    ],
)
def test_every_way_of_pasting_gives_the_written_entry(command):
    (written,) = read_entries([{"repo": "org/Model", "image": IMAGE, "vllm_args": FLAGS, "env": {"A": 1}}])
    assert {**pasted(command).to_wire(), "dropped": []} == written.to_wire()
    assert pasted(command).fingerprint == written.fingerprint


@pytest.mark.parametrize(
    "typed", [f"docker run {IMAGE} org/Model --seed 1", [f"docker run {IMAGE} org/Model --seed 1"]]
)
def test_docker_run_gives_the_image_and_may_stand_for_the_entry(typed):
    (entry,) = read_entries(typed)
    assert (entry.image, entry.vllm_version, entry.vllm_args["seed"]) == (IMAGE, "0.26.0", 1)


def test_what_the_role_manages_is_listed_by_name_alone():
    entry = pasted(
        f"docker run -p 80:80 -e HF_TOKEN=hunter2 -e X=$Y -v ~/.cache/huggingface:/hf {IMAGE} org/Model "
        "--api-key hunter2 --served-model-name a b --host 0.0.0.0 --distributed-executor-backend ray --revision v2"
    )
    assert [item.partition(" (")[0] for item in entry.dropped] == [
        *("docker --publish", "--api-key", "--served-model-name", "--host", "--distributed-executor-backend"),
        *("HF_TOKEN", "X", "the mount at /hf"),
    ]
    assert (entry.revision, entry.env, entry.vllm_args) == ("v2", {}, {"gpu_memory_utilization": 0.7})
    assert "hunter2" not in str(entry)


def test_nothing_is_run_and_no_variable_of_the_controller_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("MINE", "hunter2")
    entry = pasted(f"A=$(touch {tmp_path}/a) B=`touch {tmp_path}/b` C=$MINE D='$MINE; x' vllm serve org/Model")
    assert entry.env == {"D": "$MINE; x"} and not list(tmp_path.iterdir())


def test_the_entry_overrides_its_command():
    entry = pasted(
        "A=1 vllm serve a/b --seed 1 --gpu-memory-utilization 0.9", concurrency=2, vllm_args="-O3", env={"A": None}
    )
    assert (entry.vllm_args, entry.env, entry.concurrency) == ({"seed": 1, "optimization_level": 3}, {}, 2)


@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("vllm serve /srv/tuned/", "/srv/tuned"),
        (f"docker run -v /srv/models:/models:ro {IMAGE} /models/tuned", "/srv/models/tuned"),
        (f"vllm serve /hub/models--org--Model/snapshots/{'a' * 40}", f"org/Model@{'a' * 40}"),
    ],
)
def test_a_folder_is_found_on_the_host(command, source):
    assert pasted(command).source == source


def test_a_size_in_gib_becomes_a_utilization_that_the_forecast_follows():
    assert pasted("vllm serve a/b --gpu-memory-utilization-gb 103").vllm_args == {"gpu_memory_utilization": 0.846}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trtllm-serve a/b", "is for TensorRT-LLM"),
        ("docker run ollama/ollama", "`engine: other`"),
        ("vllm serve a/b:Q4_K_M", "GGUF"),
        ("vllm serve ./b", "whole path"),
        ("vllm serve $MODEL", "shell's variable"),
        ("vllm serve a/b --seed $(date +%s)", "leaves --seed, or a word after it, for a shell"),
        ("vllm serve a/b --api-key 'hunter2", "quote that is never closed on line 1"),
        ("vllm serve a/b | grep x", "a '|' on line 1"),
        ("pip install x && vllm serve a/b", "runs `pip`"),
        ("vllm serve a/b; vllm serve c/d", "one server"),
        ("export A=1", "one server"),
        ("vllm serve", "names no model"),
        ("vllm serve --seed 1", "names no model"),
        ("vllm serve a/b hunter2", "a word that belongs to no flag"),
        ("vllm serve a/b --config my.yaml", "Write its flags"),
        ({"api-key": "hunter2"}, "must be text"),
        ("docker run --gpus all", "no image"),
        (f"docker run --env-file .env {IMAGE} a/b", "--env-file"),
        (f"docker run --privileged {IMAGE} a/b", "asks for --privileged"),
        (f"docker run --cap-add=SYS_ADMIN {IMAGE} a/b", "asks for --cap-add SYS_ADMIN"),
        (f"docker run --pid host {IMAGE} a/b", "asks for --pid host"),
        (f"docker run -v /srv/data:/data {IMAGE} a/b", "mount of /srv/data at /data"),
        (f"docker run --mount type=bind,src=/srv/data,dst=/data {IMAGE} a/b", "mount of /srv/data at /data"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(command, message):
    with pytest.raises(SparkedgeError) as refused:
        pasted(command)
    assert message in str(refused.value) and "hunter2" not in str(refused.value)


def test_only_the_entry_grants_a_mount_or_a_security_option():
    command = f"docker run -v /a:/data --security-opt seccomp:unconfined {IMAGE} a/b"
    asked = pasted(command, mounts="/srv/data/:/data:ro")
    assert (asked.mounts, asked.security_options) == ([Mount("/srv/data", "/data")], [])
    with pytest.raises(SparkedgeError, match="security option seccomp=unconfined"):
        asked.refuse_obstacles()
    granted = pasted(command, mounts=["/srv/data:/data"], security_options=["seccomp=unconfined"])
    assert granted.obstacles == [] and granted.fingerprint != asked.fingerprint
    assert Entry.from_wire(granted.to_wire()) == granted


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("""--speculative-config '{"model": "org/Second"}'""", "speculative_config"),
        ("--speculative_config.model org/Second", "speculative_config"),
        ("--tokenizer org/Second", "tokenizer"),
        (f"--tokenizer /root/.cache/huggingface/hub/models--org--Second/snapshots/{'a' * 40}", "tokenizer"),
        ("--lora-modules sql=org/Second", "lora_modules"),
    ],
)
def test_a_second_repository_is_a_part_unless_the_entry_removes_it(flag, name):
    command = f"vllm serve org/Model {flag}"
    assert ([source.repo for source in sources_of(pasted(command))], pasted(command).obstacles) == (["org/Second"], [])
    assert sources_of(pasted(command, vllm_args={name: None})) == []


def test_the_model_itself_and_ngrams_are_no_second_repository():
    entry = pasted("vllm serve a/b --tokenizer a/b -sc.method mtp -sc.model a/b")
    assert entry.vllm_args == {"speculative_config": {"method": "mtp"}, "gpu_memory_utilization": 0.7}
    assert sources_of(entry) == sources_of(pasted("vllm serve a/b -sc.model ngram")) == []
