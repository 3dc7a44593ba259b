"""Watch a Spark's memory from another machine, so that a freeze becomes an event with a time and a cause."""

from __future__ import annotations

import argparse
import re
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from ...._shared.errors import SparkedgeError
from ...._shared.files import read_document
from . import recording
from .link import Link
from .picture import draw
from .screen import Screen
from .trace import from_document


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    try:
        source = options.draw or watch(options.host, options.ssh, options.csv, options.interval)
        print(f"Drew {source} as {save_picture(source)}")
    except (SparkedgeError, OSError) as error:
        print(f"spark-watch: {error}", file=sys.stderr)
        return 1
    return 0


def watch(host: str, ssh: Sequence[str], csv: Path | None, interval_s: float) -> Path:
    """Until Ctrl-C. Returns the recording."""
    if not ssh or not shutil.which(ssh[0]):
        raise SparkedgeError(f"Cannot run '{shlex.join(ssh)}'. Install OpenSSH's client, or name it with --ssh.")
    csv = csv or Path(f"spark-watch-{re.sub('[^A-Za-z0-9.-]', '_', host)}-{time.strftime('%Y%m%dT%H%M%S')}.csv")
    recording.begin(csv)
    screen = Screen()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), closing(Link(host, ssh)) as link:
        while True:
            began = time.monotonic()
            reading = link.look()
            recording.append(csv, reading)
            screen.show(reading, link.complaint)
            # sshd shuts out a client whose logins keep failing, so those are spaced.
            pause_s = interval_s if reading.state == recording.UP else max(interval_s, 2)
            time.sleep(max(began + pause_s - time.monotonic(), 0))
    return csv


def save_picture(source: Path) -> Path:
    if source.suffix == ".json":
        document = read_document(source)
        if document is None:
            raise SparkedgeError(f"There is no file {source}.")
        trace = from_document(document)
    else:
        trace = recording.to_trace(recording.read(source))
    picture = source.with_suffix(".svg")
    picture.write_text(draw(trace), encoding="utf-8")
    return picture


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="spark-watch", description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("host", nargs="?", help="[user@]host or an SSH alias; it must log in without a prompt")
    what.add_argument("--draw", type=Path, metavar="FILE", help="only draw a recording, start-up trace or incident")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="record here (default: spark-watch-HOST-TIME.csv)")
    parser.add_argument("--interval", type=seconds, default=1.0, metavar="S", help="between looks (default: 1)")
    parser.add_argument("--ssh", type=shlex.split, default="ssh", metavar="COMMAND", help="such as 'ssh -p 2222'")
    return parser


def seconds(text: str) -> float:
    if not 0.05 <= float(text) <= 3600:
        raise argparse.ArgumentTypeError("give 0.05 to 3600 seconds")
    return float(text)
