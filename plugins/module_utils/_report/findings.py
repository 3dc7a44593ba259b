"""What one host can say of itself for a report. Its secrets are masked here, so that they never leave it."""

from __future__ import annotations

import os
import platform
import re
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from .._edge.site.layout import Layout, Record
from .._edge.site.render import ERROR_LOG
from .._edge.status import status
from .._shared.errors import SparkedgeError
from .._shared.files import read_document
from .._shared.meminfo import read_meminfo
from .._shared.model.wire import Wire
from .._shared.paths import CONFIG
from .._shared.process import attempt
from .._shared.systemd import journal
from .._spark.agent.engine import Engine, known_engines
from .._spark.agent.grades import find_grades
from .._spark.agent.key import read_key, staged_key
from .._spark.agent.measures import STARTUP_LINES, find_measure
from .._spark.agent.progress import OUTCOME_FILE
from .._spark.agent.release import RELEASES, Release, find_release
from .._spark.agent.settings import load_settings
from .._spark.agent.state import load_state
from .._spark.agent.trace import STARTS
from .._spark.guard.incidents import read_incidents
from .._spark.host.faults import hardware_faults
from .._spark.host.gpu import ask_driver
from .masking import in_every_text, mask_secrets, secrets_in

LOG_LINES = 200
LONGEST_LINE = 2000
INCIDENTS_KEPT = 30
ANSWERED_REQUEST = re.compile(r'HTTP/1\.1" 200')  # The supervisor's alone would fill the tail in ten minutes.
MEMORY_FIGURES = ("MemTotal", "MemAvailable", "MemFree", "Cached", "SwapTotal", "SwapFree")
SPARK_PROGRAMS = {
    "docker": ("docker", "version", "--format", "{{.Server.Version}}"),
    "docker_storage": ("docker", "info", "--format", "{{.Driver}}, cgroup v{{.CgroupVersion}}"),
    "compose": ("docker", "compose", "version", "--short"),
    "container_toolkit": ("nvidia-ctk", "--version"),
}
EDGE_PROGRAMS = {"nginx": ("nginx", "-v"), "certbot": ("certbot", "--version")}


def describe_host(is_spark: bool, is_edge: bool) -> Wire:
    programs = {**(SPARK_PROGRAMS if is_spark else {}), **(EDGE_PROGRAMS if is_edge else {})}
    parts: dict[str, Callable[[], object]] = {"versions": lambda: _versions(programs), "hardware": _hardware}
    if is_spark:
        parts.update(gpu=_gpu, settings=_settings, releases=_releases, starts=_starts, last_switch=_last_switch)
        parts.update(incidents=_incidents, engine_logs=_engine_logs)
    if is_edge:
        parts.update(edge=_edge, nginx_errors=_nginx_errors)
    parts["journal"] = lambda: journal("sparkedge*", LOG_LINES).splitlines()
    findings, secrets = {name: _or_its_fault(part) for name, part in parts.items()}, set(_secrets())
    # Cut only after masking, or half a key could stay.
    masked = in_every_text(findings, lambda text: mask_secrets(text, secrets)[:LONGEST_LINE])
    return {"findings": masked, "names": sorted(set(_names()))}


def _or_its_fault(part: Callable[[], object]) -> object:
    try:
        return part()
    except Exception as error:  # A report is most wanted where something is damaged.
        return {"unreadable": f"{type(error).__name__}: {error}"}


def _versions(programs: Mapping[str, Sequence[str]]) -> Wire:
    return {
        "system": _setting(Path("/etc/os-release"), "PRETTY_NAME"),
        "dgx_os": _setting(Path("/etc/dgx-release"), "DGX_OTA_VERSION|DGX_SWBUILD_VERSION"),
        "kernel": platform.release(),
        "python": platform.python_version(),
        **{name: _first_line(command) for name, command in programs.items()},
    }


def _setting(file: Path, names: str) -> str | None:
    text = file.read_text(errors="replace") if file.exists() else ""
    return next(reversed(re.findall(rf'^(?:{names})="?([^"\n]*)', text, re.MULTILINE)), None)


def _first_line(command: Sequence[str]) -> str:
    result = attempt(*command, timeout=10)
    return (result.stdout.strip() or result.stderr.strip()).partition("\n")[0]


def _hardware() -> Wire:
    product, memory = Path("/sys/class/dmi/id/product_name"), read_meminfo()
    return {
        "product": product.read_text().strip() if product.exists() else None,
        "architecture": platform.machine(),
        "cores": os.cpu_count(),
        "memory_gib": {name: round(memory[name], 2) for name in MEMORY_FIGURES if name in memory},
    }


def _gpu() -> Wire:
    return {"nvidia_smi": ask_driver(), "faults": hardware_faults()}


def _settings() -> Wire | None:
    settings = load_settings()
    return asdict(settings) if settings else None


def _stored_releases() -> Iterator[Release]:
    for folder in sorted(RELEASES.glob("*")):
        with suppress(SparkedgeError, LookupError, TypeError):
            yield from filter(None, [find_release(folder.name)])


def _releases() -> list[Wire]:
    current = load_state().current
    return [
        {
            "id": release.id,
            "is_current": release.id in current,
            "task": release.entry.task,
            "profile": release.entry.profile,
            "weights": release.entry.source,
            "commit": release.weights.commit,
            "architectures": release.weights.model_config.get("architectures"),
            "image": release.entry.image,
            "image_id": release.image.id,
            "vllm_version": release.image.vllm_version,
            "nodes": len(release.entry.nodes) or 1,
            "vllm_args": release.vllm_args,
            "env": release.entry.env,
            "forecast": {"checkpoint_gib": release.weights.checkpoint_gib, "budget_gib": release.budget_gib},
            "measured": _measured(release),
            "gate": asdict(grades) if (grades := find_grades(release)) else None,
        }
        for release in _stored_releases()
    ]


def _measured(release: Release) -> Wire:
    measure = find_measure(release)
    before, lowest = measure.available_before_gib, measure.lowest_available_gib
    figures = {name: value for name, value in measure.to_wire().items() if name != "vllm_args"}
    return {**figures, "taken_gib": round(before - lowest, 2) if before and lowest else None}


def _starts() -> list[Wire]:
    """Each model's last one, whether or not it came to serve."""
    starts = filter(None, map(read_document, sorted(STARTS.glob("*.json"))))
    return [
        {
            "title": start["title"],
            "forecast_available_gib": round(start["forecast_available_gib"], 2),
            "lowest_available_gib": min((sample[1] for sample in start["samples"]), default=None),
            "phases": [f"{at - start['phases'][0][0]:.1f} s: {phase}" for at, phase in start["phases"]],
        }
        for start in starts
    ]


def _last_switch() -> list[str] | None:
    outcome = read_document(OUTCOME_FILE)
    return str(outcome["error"] or "It succeeded.").splitlines() if outcome else None


def _incidents() -> list[Wire]:
    return [
        {
            "time": time.strftime("%FT%TZ", time.gmtime(incident.time)),
            "kind": incident.kind,
            "subject": incident.subject,
            "lines": incident.details.get("diagnosis", incident.summary).splitlines(),
        }
        for incident in read_incidents()[-INCIDENTS_KEPT:]
    ]


def _engine_logs() -> list[Wire]:
    return [{"release": one.release, "stage": one.stage, "lines": _telling_lines(one)} for one in known_engines()]


def _telling_lines(engine: Engine) -> list[str]:
    lines = engine.log(STARTUP_LINES).splitlines()
    return [line for line in lines if not ANSWERED_REQUEST.search(line)][-LOG_LINES:]


def _edge() -> Wire:
    record = Record.live(Layout())
    return {"tls": record and record.options and record.options.tls_mode, "status": status(Layout())["lines"]}


def _nginx_errors() -> list[str]:
    lines = attempt("tail", f"--lines={LOG_LINES}", str(Layout().logs / ERROR_LOG)).stdout.splitlines()
    return [line.partition(", client: ")[0] for line in lines]  # The rest says who asked for what.


def _secrets() -> Iterator[str]:
    with suppress(OSError, SparkedgeError):
        yield from (read_key(), staged_key())
    with suppress(OSError):
        yield (CONFIG / "webhook-url").read_text().strip()
    for release in _stored_releases():
        yield from secrets_in([release.vllm_args, release.entry.env])
    with suppress(OSError, SparkedgeError, LookupError, TypeError):
        if (record := Record.live(Layout())) and record.options:
            yield from (record.options.engine_key, *(client.key for client in record.options.named_clients))


def _names() -> Iterator[str]:
    yield from (socket.gethostname(), socket.gethostname().partition(".")[0])
    with suppress(OSError, SparkedgeError, LookupError, TypeError):
        if record := Record.live(Layout()):
            yield from record.options.names if record.options else [record.domain]
