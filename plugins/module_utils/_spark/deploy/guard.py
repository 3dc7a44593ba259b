"""The role's settings, as people type them, turned into the guard's files and units."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._shared.coerce import as_gib
from ..._shared.copies import copy_of
from ..._shared.errors import SparkedgeError
from ..._shared.model.wire import Wire
from ..._shared.paths import CONFIG, PROGRAMS, STATE
from ..._shared.program import build_program
from ..._shared.systemd import UNIT_FOLDER
from ..guard import main, report
from .host_files import File, Unit, ensure_files

GUARD, REPORT = "sparkedge-guard.service", "sparkedge-report.service"


def set_guard(is_wanted: bool, check_mode: bool, **params: Any) -> Wire:
    meminfo, metrics_dir, url = (str(params[name] or "").strip() for name in ("meminfo", "metrics_dir", "webhook_url"))
    floor_gib = 0.0
    with suppress(SparkedgeError):
        floor_gib = as_gib(params["floor_gib"], "spark_guard_floor_gib")
    # A guard that is restarted with bad settings would leave the running engines unguarded.
    checks = {
        f'spark_guard_floor_gib is "{params["floor_gib"]}". Give a number of GiB above 0, such as 6.': floor_gib > 0,
        "spark_guard_meminfo must be an absolute path.": meminfo.startswith("/"),
        "spark_guard_metrics_dir must be an absolute path.": re.match("/|$", metrics_dir),
        "spark_guard_webhook_url is not a URL. Give one like https://host/path, in ASCII, with no quotes.": (
            re.fullmatch(r"(?i)(https?://[]!#-\[^-~]+)?", url)
        ),
    }
    if is_wanted and (problems := [problem for problem, is_sound in checks.items() if not is_sound]):
        raise SparkedgeError(" ".join(problems))

    settings = _settings(floor_gib=floor_gib, meminfo=meminfo)
    guard = [
        File(PROGRAMS / "bin/sparkedge-guard", build_program(main), 0o755),
        File(CONFIG / "guard.json", settings),
        File(copy_of(CONFIG / "guard.json"), settings),  # With no guard, no engine would start at the next boot.
        File(Path(UNIT_FOLDER, GUARD), params["units"][GUARD].encode()),
    ]
    reporter = [
        File(PROGRAMS / "bin/sparkedge-report", build_program(report), 0o755),
        File(CONFIG / "report.json", _settings(metrics_dir=metrics_dir)),
        File(CONFIG / "webhook-url", url.encode(), 0o600),
        File(Path(UNIT_FOLDER, REPORT), params["units"][REPORT].encode()),
    ]
    reports = is_wanted and bool(metrics_dir or url)
    files = [*(guard if is_wanted else ()), *(reporter if reports else ())]
    absent = [file.path for file in (*guard, *reporter) if file not in files]
    units = [Unit(GUARD, is_wanted, is_wanted), Unit(REPORT, reports, reports)]
    return ensure_files(files, absent if reports else [*absent, STATE / "webhook.json"], units, check_mode)


def _settings(**values: object) -> bytes:
    return json.dumps({"format": 1, **values}, indent=4, sort_keys=True).encode()
