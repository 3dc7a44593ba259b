"""The `sparkedge` program on a Spark. systemd calls it; people run playbooks."""

from __future__ import annotations

import argparse
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from ..._shared.coerce import as_list
from ..._shared.errors import DiskFull, SparkedgeError
from ..._shared.files import read_document, write_document
from ..._shared.model.planned import RELAY_OFFSET
from ..._shared.model.waking import WAKE_PORT
from ..._shared.paths import USAGE
from ..._usage.ledger import Ledger
from ..relay.server import Relay, Upstream
from .disk import keep_spare_space
from .engine import Engine, find_engine
from .firewall import WAKE_MARKER, repair_firewall, sync_firewall
from .follower import Follower
from .group import announce
from .key import staged_key
from .locks import locked
from .monitor import Monitor
from .pauses import load_pauses
from .progress import OUTCOME_FILE, REQUEST_FILE, say
from .records import lasting_records, mend_records
from .release import load_release
from .settings import Settings, load_settings
from .state import BEFORE_FILE, Target, find_state, load_staged, load_state, mend_state
from .status import publish_status
from .supervisor import Supervisor
from .switch import switch
from .system_host import SystemHost
from .unit_hooks import admit, dismiss
from .wake_server import WakeServer, Wishes

STEP_SECONDS = 3
SHORTEST_PAUSE_SECONDS = 0.3


def main() -> int:
    parser = argparse.ArgumentParser(prog="sparkedge", description=__doc__)
    parser.add_argument("command", choices=["supervise", "switch", "admit", "dismiss", "relay"])
    parser.add_argument("instance", nargs="?", default="", help="an engine, as <model>-<port>")
    arguments = parser.parse_args()
    try:
        _run(arguments.command, arguments.instance)
    except SparkedgeError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _run(command: str, instance: str) -> None:
    if command == "supervise":
        # A start holds up the supervisor for minutes, and a probe the monitor for seconds. So each has its own thread.
        wishes, monitor = Wishes(), Monitor()
        watches = (_with_settings(Upkeep(wishes, monitor).step), _with_settings(monitor.step))
        for step in (repair_firewall, lambda: mend_records(lasting_records()), *watches):
            threading.Thread(target=_repeat, args=(step,), daemon=True).start()
        _repeat(_with_settings(partial(_supervise, Follower(), Supervisor(wishes))), wishes.arrived)
    settings, engine = load_settings(), find_engine(instance)
    if settings and command == "switch":
        _switch_as_requested(settings)
    elif settings and engine and command == "admit":
        admit(engine, settings)
    elif engine and command == "dismiss":
        dismiss(engine)
    elif engine and command == "relay":
        _relay(engine)
    else:
        raise SparkedgeError("Nothing is staged for this. Engines are started by site.yml and by the supervisor.")


def _relay(engine: Engine) -> None:
    release = load_release(engine.release)
    domains = as_list(release.vllm_args.get("allowed_media_domains"), "allowed_media_domains")
    upstream = Upstream(engine.port + RELAY_OFFSET, engine.key, release.max_model_len, domains)
    Relay(engine.port, upstream, Ledger(USAGE)).serve_forever()


def _supervise(follower: Follower, supervisor: Supervisor, settings: Settings) -> None:
    host = SystemHost(settings)
    with locked():
        mend_state()
        follower.follow(host)
        supervisor.step(host)
        keep_spare_space()


def _switch_as_requested(settings: Settings) -> None:
    request = read_document(REQUEST_FILE)
    if request is None:
        raise SparkedgeError("No switch has been requested. Run site.yml or rollback.yml.")
    try:
        with locked():
            restored = find_state(BEFORE_FILE) if request.pop("undoes", False) else None
            switch(SystemHost(settings), Target(**request), staged_key(), restored)
            publish_status(settings)
    except (SparkedgeError, DiskFull) as error:
        say(str(error))
        write_document(OUTCOME_FILE, {"error": str(error)})
    else:
        write_document(OUTCOME_FILE, {"error": None})


class Upkeep:
    def __init__(self, wishes: Wishes, monitor: Monitor) -> None:
        self._wishes, self._monitor = wishes, monitor
        self._wake_server: WakeServer | None = None
        self._announced: set[str] = set()

    def step(self, settings: Settings) -> None:
        sync_firewall(settings)
        publish_status(settings, self._monitor.loads())
        releases = list(map(load_release, {*load_state().current, *load_staged().releases}))
        if not self._wake_server and (load_pauses() or any(release.entry.on_demand for release in releases)):
            WAKE_MARKER.touch()
            sync_firewall(settings)
            self._wake_server = WakeServer(self._wishes, ("", WAKE_PORT))
        groups = (release.group for release in releases)
        for address in {group.addresses[group.rank] for group in groups if group} - self._announced:
            announce(address)
            self._announced.add(address)


def _with_settings(step: Callable[[Settings], None]) -> Callable[[], None]:
    return lambda: step(settings) if (settings := load_settings()) else None


def _repeat(step: Callable[[], None], hurry: threading.Event | None = None) -> NoReturn:
    hurry = hurry or threading.Event()
    while True:
        hurry.clear()
        try:
            step()
        except Exception:  # Whatever a damaged record raises, the watch goes on.
            traceback.print_exc()
        time.sleep(SHORTEST_PAUSE_SECONDS)
        hurry.wait(STEP_SECONDS - SHORTEST_PAUSE_SECONDS)
