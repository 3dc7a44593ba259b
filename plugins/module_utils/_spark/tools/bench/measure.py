"""Put each load on each engine of this host, one run after another."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ...._shared.coerce import as_int, as_list, suggest
from ...._shared.errors import SparkedgeError
from ...._shared.model.task import TRANSCRIBE
from ...._shared.model.wire import Wire, build
from ...agent.engine import SERVING, Engine, live_engines
from ...agent.release import Release, load_release
from ...agent.settings import load_settings
from ...host.gpu import gpu_facts
from ...image.container import ask_container
from ...image.images import find_image
from .chats import REQUEST_SECONDS, send_requests
from .load import Load, Run
from .prompts import KINDS, RANDOM, SILENCE, TEXTS
from .recordings import send_recordings
from .setup import describe_setup
from .table import table
from .watch import watching

RUN_SECONDS = 3600
MOST_STREAMS = 256


def benchmark(params: Wire, wait: int, check_mode: bool, earlier: Sequence[Wire] = ()) -> Wire:
    """After `wait` seconds it returns between two runs, to be called again with the `earlier` ones."""
    loads, kinds = read_loads(params), read_prompts(params["prompts"])
    engines = _choose_engines(as_list(params["models"], "models"))
    settings = load_settings()
    gpu = gpu_facts() if settings and settings.gpu else None
    runs, began = [build(Run, run) for run in earlier], time.monotonic()
    planned = [(engine, load) for engine in engines for load in loads_for(load_release(engine.release), loads, kinds)]
    for engine, load in [] if check_mode else planned[len(runs) :]:
        if len(runs) > len(earlier) and time.monotonic() - began >= wait:
            progress = f"{runs[-1].model}: {runs[-1].tokens_per_second} tokens/s at {runs[-1].streams} streams"
            return {"finished": False, "progress": progress, "rejoin": {"earlier": list(map(asdict, runs))}}
        runs.append(_run(engine, load, bool(gpu)))
    models, tables = [], []
    for engine in engines:
        release, own = load_release(engine.release), [run for run in runs if run.model == engine.name]
        models.append({"name": engine.name, "setup": describe_setup(release, gpu), "runs": list(map(asdict, own))})
        tables.append(table(release, own, gpu))
    warnings = list(dict.fromkeys(run.fault for run in runs if run.fault))
    return {"models": models, "report": "\n\n".join(tables), "warnings": warnings}


def read_loads(params: Wire) -> list[Load]:
    rounds, prompt, output = (as_int(params[name], name, 1) for name in ("rounds", "prompt_tokens", "output_tokens"))
    streams = sorted({as_int(count, "streams", 1, MOST_STREAMS) for count in as_list(params["streams"], "streams")})
    if not streams:
        raise SparkedgeError("streams is empty. Give the numbers of requests at once, such as [1, 4, 16].")
    return [Load(count, rounds, prompt, output) for count in streams]


def read_prompts(value: object) -> list[str]:
    kinds = [str(kind).strip().lower() for kind in as_list(value, "prompts")]
    for kind in kinds:
        if kind not in KINDS:
            raise SparkedgeError(f"prompts has '{kind}'.{suggest(kind, KINDS)} The kinds are: {', '.join(KINDS)}.")
    return list(dict.fromkeys(kinds))


def loads_for(release: Release, loads: Sequence[Load], kinds: Sequence[str]) -> list[Load]:
    """The words of a prompt change the speed only where a model speculates, so only there is text sent unasked."""
    if release.task is TRANSCRIBE:
        return [replace(load, prompts=SILENCE) for load in loads]
    if not release.entry.kind.is_native:  # Our own load has no tokenizer to make random prompts with.
        texts = [kind for kind in kinds if kind != RANDOM] or list(TEXTS)
        output = {} if release.task.generates else {"output_tokens": 0}
        return [replace(load, prompts=kind, **output) for load in loads for kind in texts]
    if not release.task.generates:
        return [replace(load, output_tokens=0) for load in loads]
    kinds = kinds or (KINDS if release.vllm_args.get("speculative_config") else [RANDOM])
    return [replace(load, prompts=kind) for load in loads for kind in kinds]


def _choose_engines(names: Sequence[str]) -> list[Engine]:
    """A host that only follows another's model has nothing to measure, and that is no error."""
    live = live_engines()
    if not live:
        raise SparkedgeError("No engine runs on this host. Run site.yml, or see status.yml.")
    serving = {engine.name: engine for engine in live if engine.stage == SERVING}
    wanted = [str(name).lower() for name in names] or sorted({engine.name for engine in live})
    chosen = [name for name in wanted if not any(_follows(engine) for engine in live if engine.name == name)]
    for name in chosen:
        if name not in serving:
            hint = suggest(name, serving) or f" Serving now: {', '.join(serving) or 'none'}."
            raise SparkedgeError(f"This host does not serve '{name}'.{hint}")
    return [serving[name] for name in dict.fromkeys(chosen)]


def _follows(engine: Engine) -> bool:
    return load_release(engine.release).follows


def _run(engine: Engine, load: Load, gpu: bool) -> Run:
    release, endpoint = load_release(engine.release), engine.endpoint(timeout=30)
    card = endpoint.expect("/v1/models").json()["data"][0]
    if load.prompts == SILENCE or not release.entry.kind.is_native:
        patient = engine.endpoint(timeout=REQUEST_SECONDS)
        with watching(gpu) as seen:
            if load.prompts == SILENCE:
                result = send_recordings(patient, card["id"], load)
            else:
                result = send_requests(patient, card["id"], release.task, load)
        return load.figures(engine.name, result, seen)
    image = find_image(release.image.id)
    if image is None:
        raise SparkedgeError(f"The image of {engine.name} is gone from this host. Run site.yml.")
    load = load.within(card["max_model_len"])
    trusts = bool(release.vllm_args.get("trust_remote_code"))
    command = load.command(release.task, endpoint.url, card["id"], release.snapshot, trusts)
    options = ["--network=host", _mount_tokenizer(release), *(["--gpus=all"] if gpu else [])]
    with watching(gpu) as seen:
        result = ask_container(image, "benchmark", command, load.stdin(endpoint.key), options, RUN_SECONDS)
    return load.figures(engine.name, result, seen)


def _mount_tokenizer(release: Release) -> str:
    """A snapshot's files are links into the rest of the Hub cache."""
    snapshot = Path(release.snapshot)
    folder = str(snapshot.parents[2] if snapshot.parent.name == "snapshots" else snapshot).replace('"', '""')
    return f'--mount=type=bind,readonly,"source={folder}","target={folder}"'
