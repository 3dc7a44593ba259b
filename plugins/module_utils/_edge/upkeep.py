"""The program that the edge's timers run between two runs of Ansible: `upkeep certificate` and `upkeep usage`."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

from .._shared.errors import SparkedgeError
from .._shared.metrics import gauge
from .._usage.totals import TOKEN_KINDS, today
from .clients import cards
from .reader.tree import load
from .site import probe
from .site.certificates import describe
from .site.layout import Layout, Record
from .site.nginx import Nginx
from .site.settings import LOCAL, Options
from .site.transaction import File, locked, put
from .tls import authority
from .usage import usage

CERTIFICATE_METRICS = "sparkedge-edge-certificate.prom"
USAGE_METRICS = "sparkedge-edge-usage.prom"


def main() -> int:
    job, root = sys.argv[1:]
    layout = Layout(Path(root))
    try:
        {"certificate": tend_certificate, "usage": tend_usage}[job](layout)
    except (SparkedgeError, OSError) as error:
        sys.exit(str(error))
    return 0


def tend_certificate(layout: Layout) -> None:
    with locked(layout):
        record = Record.live(layout)
        if not (record and record.options and record.certificate):
            return
        try:
            if record.options.tls_mode == LOCAL:
                put(layout.local_certificate, authority.renewed(layout, record.options.names))
                nginx = Nginx(layout, load(layout.config))
                if nginx.master() and not probe.is_on_the_wire(record):
                    nginx.test()
                    nginx.reload()
        finally:
            if record.options.metrics_dir:
                write_expiry(layout, record, record.options)


def write_expiry(layout: Layout, record: Record, options: Options) -> None:
    # From the wire, so that a renewal which nginx never loaded still raises the alert.
    chains = [
        probe.presented_certificate(record),
        *([layout.authority.read_text()] if options.tls_mode == LOCAL else []),
    ]
    expiry = {"domain": record.domain}, min(describe(chain).expires for chain in chains)
    lines = gauge("certificate_expiry_timestamp_seconds", "When clients stop trusting the edge.", [expiry])
    put(Path(options.metrics_dir, CERTIFICATE_METRICS), File("\n".join([*lines, ""])))


def tend_usage(layout: Layout) -> None:
    record = Record.live(layout)
    if not (record and record.options):
        return
    if record.options.usage:
        usage.collect(layout, record)
    if record.options.page and record.serves_api:
        with suppress(OSError):  # The status names a full disk.
            cards.publish(layout, record)
    if record.options.usage and record.options.metrics_dir:
        rows = [({"client": row.client, "model": row.model}, row) for row in usage.rows_since(layout, today())]
        requests = [(labels, row.requests) for labels, row in rows]
        tokens = [
            ({**labels, "kind": kind}, getattr(row, f"{kind}_tokens")) for labels, row in rows for kind in TOKEN_KINDS
        ]
        lines = [
            *gauge("requests_today", "Requests since 00:00 UTC.", requests),
            *gauge("tokens_today", "Tokens since 00:00 UTC. Cached tokens are part of the prompt's.", tokens),
        ]
        put(Path(record.options.metrics_dir, USAGE_METRICS), File("\n".join([*lines, ""])))


def metric_files(options: Options | None) -> set[Path]:
    """Those that the timers write with these options."""
    if not (options and options.metrics_dir):
        return set()
    names = [CERTIFICATE_METRICS] * (options.https_port in options.ports) + [USAGE_METRICS] * options.usage
    return {Path(options.metrics_dir, name) for name in names}
