"""A release's compose file. It is JSON, which every YAML reader takes and in which a user's text stays text."""

from __future__ import annotations

import json
from pathlib import Path

from ..._shared.model.engines.kind import CACHE_MOUNT, PORT, Launch
from ..._shared.model.entry import Entry
from ..._shared.model.parts import in_container
from ..._shared.model.planned import RELAY_OFFSET, Weights
from ..._shared.model.references import EXTRA_MOUNT, FOLDER_MOUNT, HUB_MOUNT
from ..._shared.model.version import hashes_its_key
from ..._shared.model.wire import Wire, digest
from ..._shared.paths import CACHE, USAGE
from ..._usage.meter import FOLDER_VARIABLE, KEY_VARIABLE
from ..agent.key import VARIABLE
from ..agent.release import Release, engine_of
from ..host.fabric import Fabric
from ..host.ulimits import gpu_ulimits
from ..weights.gguf import is_projector
from ..weights.manifest import snapshot_path

EXTRA_FILES = CACHE / "extra"
CHAT_TEMPLATE = "chat_template.jinja"
METER = "meter.zip"
# In the compose file, so that a run can tell the engines whose class does less than today's.
METER_EDITION = {"SPARKEDGE_METER": "2"}
USAGE_MOUNT = "/usage"
SHARED_MEMORY = "16g"

ENVIRONMENT = {
    "HF_HUB_CACHE": HUB_MOUNT,
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "TRITON_CACHE_DIR": f"{CACHE_MOUNT}/triton",
    "CUDA_CACHE_PATH": f"{CACHE_MOUNT}/cuda",
    "FLASHINFER_WORKSPACE_BASE": f"{CACHE_MOUNT}/flashinfer",
    "B12X_COMPILE_CACHE_DIR": f"{CACHE_MOUNT}/b12x/compile",  # It keeps other builds beside this folder.
    "CUTE_DSL_CACHE_DIR": f"{CACHE_MOUNT}/cute",
    "PYTHONPYCACHEPREFIX": f"{CACHE_MOUNT}/python",  # An image that uv has built has no bytecode.
    "TORCHINDUCTOR_CACHE_DIR": f"{CACHE_MOUNT}/inductor",
    "TILELANG_CACHE_DIR": f"{CACHE_MOUNT}/tilelang",
    "TORCH_EXTENSIONS_DIR": f"{CACHE_MOUNT}/torch_extensions",
}


def snapshot_of(entry: Entry, weights: Weights, cache_dir: Path) -> str:
    return str(snapshot_path(cache_dir, entry.repo, str(weights.commit))) if entry.repo else entry.path or ""


def release_id(entry: Entry, compose: str) -> str:
    """It covers just what the engine sees, so only a change that reaches the engine restarts it."""
    return f"{entry.name}-{digest([compose, entry.chat_template])}"


def read_compose(release: Release) -> str:
    file = release.folder / "compose.yml"
    return file.read_text("utf-8", "replace") if file.exists() else ""


def is_intact(release: Release) -> bool:
    return engine_of(release.id) == release_id(release.entry, read_compose(release))


def has_meter(release: Release) -> bool:
    return release.entry.kind.is_native and not release.follows


def lacks_meter(release: Release, compose: str) -> bool:
    return has_meter(release) and not METER_EDITION.items() <= _service(compose)["environment"].items()


def _service(compose: str) -> Wire:
    (service,) = json.loads(compose)["services"].values()
    return dict(service)


def suits_host(release: Release, gpu: bool, fabric: Fabric | None) -> bool:
    """Whether its compose file was written for this GPU and this fabric."""
    service = _service(read_compose(release))
    variables = {**fabric.env, **release.entry.env} if fabric else {}
    has_variables = all(service["environment"].get(name) == _literal(value) for name, value in variables.items())
    return has_variables and ("deploy" in service) == gpu


def render_compose(
    release: Release, cache_dir: Path, gpu: bool, fabric: Fabric | None = None, python_path: str = ""
) -> str:
    """`python_path` is the image's own, which ours would hide."""
    port = f"${{SPARKEDGE_PORT:-{release.port}}}"
    engine, launch = release.entry.kind, _launch(release)
    # The relay has the model's port.
    own_port = port if engine.is_native else f"${{SPARKEDGE_INNER_PORT:-{release.port + RELAY_OFFSET}}}"
    own_variables = {**ENVIRONMENT, **engine.variables(launch, {**(fabric.env if fabric else {}), **release.entry.env})}
    if engine.is_native and release.engine_names is None:
        own_variables["VLLM_SKIP_MODEL_NAME_VALIDATION"] = "1"
    if has_meter(release):
        folders = filter(None, [f"/opt/{METER}", own_variables.get("PYTHONPATH", python_path)])
        own_variables.update({"PYTHONPATH": ":".join(folders), FOLDER_VARIABLE: USAGE_MOUNT, **METER_EDITION})
    service: dict[str, object] = {
        "image": release.image.id,
        "pull_policy": "never",
        "container_name": f"sparkedge-{release.name}-{port}",
        "restart": "no",
        "network_mode": "host",
        "ipc": "host",
        "shm_size": SHARED_MEMORY,
        # With the host's IPC alone, that size is ignored and a killed engine leaves its segments in the host's memory.
        "tmpfs": [f"/dev/shm:size={SHARED_MEMORY},mode=1777,exec"],
        "oom_score_adj": 1000,
        "command": [
            _literal(word).replace(PORT, own_port) for word in (*release.image.command, *engine.arguments(launch))
        ],
        "environment": {
            **({_key_variable(release): f"${{{VARIABLE}:?is missing from .env}}"} if engine.is_native else {}),
            "MAX_JOBS": "${MAX_JOBS:-1}",
            **{name: _literal(value).replace(PORT, own_port) for name, value in own_variables.items()},
        },
        "volumes": _volumes(release, cache_dir),
        "logging": {"driver": "json-file", "options": {"max-size": "50m", "max-file": "3"}},
    }
    if not engine.is_native:
        service["healthcheck"] = {"disable": True}  # An image's own asks a port that may be another program's.
    if gpu:  # The short `gpus: all` needs Compose 2.30.
        service["deploy"] = {
            "resources": {"reservations": {"devices": [{"driver": "nvidia", "count": "all", "capabilities": ["gpu"]}]}}
        }
        service["ulimits"] = gpu_ulimits()
    if release.entry.security_options:
        service["security_opt"] = list(map(_literal, release.entry.security_options))
    if release.group:
        service["labels"] = {"sparkedge.group": release.group.id}
    if fabric and fabric.roce_devices:
        service.update(devices=["/dev/infiniband"], ulimits={**gpu_ulimits(), "memlock": -1})
    project = {"name": f"sparkedge-{port}", "services": {engine.name: service}}
    # Sorted, because this text names the release, and the order of an entry's keys must not restart an engine.
    return json.dumps(project, indent=2, ensure_ascii=False, sort_keys=True) + "\n"


def _key_variable(release: Release) -> str:
    """Where vLLM would compile again for a new key, only our class gets it. That guards more routes in any case."""
    return KEY_VARIABLE if hashes_its_key(release.image.vllm_version) else VARIABLE


def _launch(release: Release) -> Launch:
    entry, files = release.entry, release.weights.gguf
    folder = in_container(entry.repo, release.weights.commit)
    return Launch(
        model="/".join([folder, *files[:1]]),
        names=list(dict.fromkeys([*entry.served_names, release.name])),
        flags=release.weights.locate(release.vllm_args, entry),
        task=entry.task,
        projector=next((f"{folder}/{name}" for name in files[1:] if is_projector(name)), ""),
        chat_template=f"/opt/{CHAT_TEMPLATE}" if entry.chat_template else "",
        words=entry.words,
        ranks=release.group.addresses if release.group else [],
        rank=release.group.rank if release.group else 0,
    )


def _volumes(release: Release, cache_dir: Path) -> list[Wire]:
    entry = release.entry
    read_only = {
        **{mount.target: mount.source for mount in entry.mounts},
        **({FOLDER_MOUNT: release.snapshot} if entry.path else {}),
        **({HUB_MOUNT: cache_dir} if release.weights.downloads(entry) else {}),
        **({f"/opt/{CHAT_TEMPLATE}": f"./{CHAT_TEMPLATE}"} if entry.chat_template else {}),
        **({f"/opt/{METER}": f"./{METER}"} if has_meter(release) else {}),
        **{f"{EXTRA_MOUNT}/{file.name}": EXTRA_FILES / file.sha256 for file in entry.extra_files},
    }
    writable = {CACHE_MOUNT: release.compile_cache, **({USAGE_MOUNT: USAGE} if has_meter(release) else {})}
    return [
        *(
            {"type": "bind", "source": _literal(source), "target": _literal(target), "read_only": True}
            for target, source in read_only.items()
        ),
        *(
            {"type": "bind", "source": str(source), "target": target, "bind": {"create_host_path": True}}
            for target, source in writable.items()
        ),
    ]


def _literal(value: object) -> str:
    return str(value).replace("$", "$$")
