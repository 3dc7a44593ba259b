"""The Spark itself: its files, systemd, Docker, nftables, the gate and the clock."""

from __future__ import annotations

import time
from collections.abc import Mapping

from ..._shared.copies import read_kept, write_kept
from ..._shared.files import as_document, read_document
from ..._shared.paths import STATE
from ..guard import incidents
from ..image.images import find_image
from . import lifecycle, progress, readiness, strays
from .disk import make_room
from .engine import Engine, known_engines
from .firewall import sync_firewall
from .host import Host
from .key import read_key, stage_key, write_key
from .pauses import find_pause
from .release import Release, load_release
from .room import Awake
from .settings import Settings
from .sockets import ESTABLISHED, local_ports
from .state import State, load_state
from .way_back import has_weights

PROBATION_FILE = STATE / "probation.json"


class SystemHost(Host):
    """On a full disk, it gives up spare space before each step that has to write."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.clock = settings, time

    def release(self, release_id: str) -> Release:
        return load_release(release_id)

    def state(self) -> State:
        return load_state()

    def save(self, state: State) -> None:
        make_room()
        state.save()

    def key(self) -> str:
        return read_key()

    def save_key(self, key: str) -> None:
        make_room()
        write_key(key)
        stage_key(key)

    def probation(self) -> Mapping[str, float]:
        return dict((read_kept(PROBATION_FILE, read_document) or {}).get("began", {}))

    def save_probation(self, began: Mapping[str, float]) -> None:
        write_kept(PROBATION_FILE, as_document({"began": began}))

    def is_paused(self, model: str) -> bool:
        return find_pause(model) is not None

    def engines(self) -> list[Engine]:
        return known_engines()

    def is_alive(self, engine: Engine) -> bool:
        return engine.is_alive()

    def has_requests(self, engine: Engine) -> bool:
        return engine.port in local_ports(ESTABLISHED)

    def use_of(self, engine: Engine) -> Awake:
        return Awake.of(engine, load_release(engine.release))

    def has_room(self, release: Release) -> bool:
        return readiness.has_room(release, self.settings)

    def lacks(self, release: Release) -> str:
        return "its image" if not find_image(release.image.id) else "" if has_weights(release) else "its weights"

    def start(self, release: Release, port: int, key: str, is_trial: bool = False) -> Engine:
        return lifecycle.start(release, port, key, self.settings, is_trial)

    def close_port(self, engine: Engine) -> None:
        engine.drain()
        sync_firewall(self.settings)

    def stop(self, engine: Engine) -> None:
        make_room()
        lifecycle.stop(engine)

    def remove_strays(self) -> None:
        strays.remove_strays()

    def say(self, text: str) -> None:
        progress.say(text)

    def record(self, kind: str, subject: str, summary: str, **details: str) -> None:
        make_room()
        incidents.record(kind, subject, summary, folder=incidents.INCIDENTS, **details)
