"""A release's compose file. It is JSON, which every YAML reader takes and in which a user's text stays text."""

from __future__ import annotations

import json
from pathlib import Path

from ..._shared.model.entry import Entry
from ..._shared.model.flags import to_argv
from ..._shared.model.parts import in_container
from ..._shared.model.planned import Weights
from ..._shared.model.references import EXTRA_MOUNT, FOLDER_MOUNT, HUB_MOUNT
from ..._shared.model.wire import Wire, digest
from ..._shared.paths import CACHE, STATE
from ..._usage.meter import FOLDER_VARIABLE
from ..agent.key import VARIABLE
from ..agent.release import Release, engine_of
from ..host.fabric import Fabric
from ..host.ulimits import gpu_ulimits
from ..weights.manifest import snapshot_path

EXTRA_FILES = CACHE / "extra"
CHAT_TEMPLATE = "chat_template.jinja"
METER = "meter.zip"
# In the compose file, so that a run can tell the engines whose class does less than today's.
METER_EDITION = {"SPARKEDGE_METER": "2"}
USAGE, USAGE_MOUNT = STATE / "usage", "/usage"
SHARED_MEMORY = "16g"
CACHE_MOUNT = "/cache"
# To vLLM an empty list allows every domain, so the default is one that cannot exist.
NO_MEDIA_DOMAINS = ["media.invalid"]

ENVIRONMENT = {
    "HF_HUB_CACHE": HUB_MOUNT,
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_MEDIA_URL_ALLOW_REDIRECTS": "0",
    "VLLM_ENGINE_READY_TIMEOUT_S": "86400",  # spark_vllm_start_seconds is the one limit
    "VLLM_CACHE_ROOT": f"{CACHE_MOUNT}/vllm",
    "TRITON_CACHE_DIR": f"{CACHE_MOUNT}/triton",
    "CUDA_CACHE_PATH": f"{CACHE_MOUNT}/cuda",
    "FLASHINFER_WORKSPACE_BASE": f"{CACHE_MOUNT}/flashinfer",
}


def snapshot_of(entry: Entry, weights: Weights, cache_dir: Path) -> str:
    return entry.path or str(snapshot_path(cache_dir, str(entry.repo), str(weights.commit)))


def release_id(entry: Entry, compose: str) -> str:
    """It covers just what the engine sees, so only a change that reaches the engine restarts it."""
    return f"{entry.name}-{digest([compose, entry.chat_template])}"


def read_compose(release: Release) -> str:
    file = release.folder / "compose.yml"
    return file.read_text("utf-8", "replace") if file.exists() else ""


def is_intact(release: Release) -> bool:
    return engine_of(release.id) == release_id(release.entry, read_compose(release))


def lacks_meter(compose: str) -> bool:
    return not METER_EDITION.items() <= json.loads(compose)["services"]["vllm"]["environment"].items()


def suits_host(release: Release, gpu: bool, fabric: Fabric | None) -> bool:
    """Whether its compose file was written for this GPU and this fabric."""
    service = json.loads(read_compose(release))["services"]["vllm"]
    variables = {**fabric.env, **release.entry.env} if fabric else {}
    has_variables = all(service["environment"].get(name) == _literal(value) for name, value in variables.items())
    return has_variables and ("deploy" in service) == gpu


def render_compose(
    release: Release, cache_dir: Path, gpu: bool, fabric: Fabric | None = None, python_path: str = ""
) -> str:
    """`python_path` is the image's own, which ours would hide."""
    port = f"${{SPARKEDGE_PORT:-{release.port}}}"
    own_variables = {**ENVIRONMENT, **(fabric.env if fabric else {}), **release.entry.env}
    if release.engine_names is None:
        own_variables["VLLM_SKIP_MODEL_NAME_VALIDATION"] = "1"
    if not release.follows:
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
        "command": [*map(_literal, _command(release)), "--port", port],
        "environment": {
            VARIABLE: f"${{{VARIABLE}:?is missing from .env}}",
            "MAX_JOBS": "${MAX_JOBS:-1}",
            **{name: _literal(value) for name, value in own_variables.items()},
        },
        "volumes": _volumes(release, cache_dir),
        "logging": {"driver": "json-file", "options": {"max-size": "50m", "max-file": "3"}},
    }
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
    project = {"name": f"sparkedge-{port}", "services": {"vllm": service}}
    # Sorted, because this text names the release, and the order of an entry's keys must not restart an engine.
    return json.dumps(project, indent=2, ensure_ascii=False, sort_keys=True) + "\n"


def _command(release: Release) -> list[str]:
    flags = {
        **({"chat_template": f"/opt/{CHAT_TEMPLATE}"} if release.entry.chat_template else {}),
        **({"scheduling_policy": "priority"} if release.task.generates else {}),
        **release.weights.locate(release.vllm_args, release.entry),
        "allowed_media_domains": release.vllm_args.get("allowed_media_domains") or NO_MEDIA_DOMAINS,
        "host": "0.0.0.0",
        "served_model_name": list(dict.fromkeys([*release.entry.served_names, release.name])),
    }
    if group := release.group:
        flags.update(nnodes=len(group.addresses), node_rank=group.rank, master_addr=group.addresses[0])
        flags["headless"] = release.follows or None
    model = in_container(release.entry.repo, release.weights.commit)
    meter = [] if release.follows else ["--middleware", "sparkedge._usage.meter.Meter"]
    return [*release.image.command, model, *to_argv(flags), *meter]


def _volumes(release: Release, cache_dir: Path) -> list[Wire]:
    entry = release.entry
    read_only = {
        **{mount.target: mount.source for mount in entry.mounts},
        **({FOLDER_MOUNT: release.snapshot} if entry.path else {}),
        **({HUB_MOUNT: cache_dir} if release.weights.downloads(entry) else {}),
        **({f"/opt/{CHAT_TEMPLATE}": f"./{CHAT_TEMPLATE}"} if entry.chat_template else {}),
        **({} if release.follows else {f"/opt/{METER}": f"./{METER}"}),
        **{f"{EXTRA_MOUNT}/{file.name}": EXTRA_FILES / file.sha256 for file in entry.extra_files},
    }
    writable = {CACHE_MOUNT: release.compile_cache, **({} if release.follows else {USAGE_MOUNT: USAGE})}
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
