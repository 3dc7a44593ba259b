"""Where the edge keeps its files, and what it remembers."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..._shared.errors import DamagedFile
from ..._shared.files import read_document, write_document
from .network import origin
from .settings import PROXY, Backend, Options
from .variables import parse_backends

# The first line of every nginx file of ours, by which a stray copy is known.
MARKER = "# Written by sparkedge.inference.edge_nginx. Edits are lost at its next run."
# With no explicit default, nginx gives unknown names to the site that it reads first. So ours sorts last.
ENTRY_NAME = "zzz-sparkedge.conf"
RECORD_NAME = "site.json"
OPTIONS_NAME = "options.json"
KEYS_NAME = "keys.json"


class Layout:
    """The host's paths. Under any other root than / the service manager and the packages are left alone."""

    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        self.is_system = root == Path("/")
        self.config = root / "etc/nginx/nginx.conf"
        self.entries = [self.config.with_name(folder) / ENTRY_NAME for folder in ("sites-enabled", "conf.d")]
        self.generations = self.config.with_name("sparkedge")
        self.logs = root / "var/log/nginx"
        self.state = root / "var/lib/sparkedge-edge"
        self.webroot = self.state / "acme"
        self.memory = self.state / "state.json"
        self.keyring = self.state / KEYS_NAME
        self.ledger = self.state / "ledger.json"
        self.key = self.state / "api-key"
        self.authority = self.state / "ca.pem"
        self.authority_with_key = self.state / "ca-with-key.pem"
        self.local_certificate = self.generations / "local.pem"
        self.upkeep = self.state / "upkeep"
        self.usage = self.state / "usage"
        self.spent_keys = self.state / "spent"
        self.page = self.state / "page"
        self.cards = self.state / "cards"
        self.units = root / "etc/systemd/system"
        self.letsencrypt = root / "etc/letsencrypt"

    def live_folder(self) -> Path | None:
        """The generation that the entry file points at."""
        for entry in filter(Path.is_file, self.entries):
            text = entry.read_text(encoding="utf-8", errors="replace")
            found = re.search(r'/sparkedge/(\w+)/site\.conf";', text)
            if found and text.startswith(MARKER):
                return self.generations / found[1]
        return None


@dataclass(frozen=True)
class Record:
    """What one generation serves, kept beside its files."""

    generation: str
    domain: str
    address: str
    port: int
    certificate: list[str]
    backends: tuple[Backend, ...]
    pins: dict[str, str]
    # These two are in a second file, which only root may read, and which release 0.1.0 did not write.
    options: Options | None = None
    free_upload_mb: int = 0

    @property
    def is_behind_proxy(self) -> bool:
        return self.options is not None and self.options.tls_mode == PROXY

    @property
    def serves_api(self) -> bool:
        return bool(self.certificate) or self.is_behind_proxy

    @property
    def url(self) -> str:
        """As clients know it."""
        if self.options and self.is_behind_proxy:
            return origin("https", self.domain, self.options.https_port)
        return origin("https" if self.certificate else "http", self.domain, self.port)

    def to_json(self) -> str:
        public = {name: value for name, value in vars(self).items() if name not in ("options", "free_upload_mb")}
        return json.dumps({"format": 1, **public, "backends": [each.to_wire() for each in self.backends]}) + "\n"

    def to_files(self) -> dict[str, str]:
        private = {"options": self.options and self.options.to_wire(), "free_upload_mb": self.free_upload_mb}
        return {RECORD_NAME: self.to_json(), OPTIONS_NAME: json.dumps({"format": 1, **private}) + "\n"}

    @classmethod
    def live(cls, layout: Layout) -> Record | None:
        """nginx serves on when a file is lost. So the timers must too, and the ledger's copy stands in."""
        folder, ledger = layout.live_folder(), sound_document(layout.ledger)
        copies = ledger.get("records", {}) if not folder or folder.name == ledger.get("generation") else {}
        public, private = (
            (sound_document(folder / name) if folder else {}) or copies.get(name)
            for name in (RECORD_NAME, OPTIONS_NAME)
        )
        if not public:
            return None
        record = cls(**{**public, "backends": parse_backends(public["backends"])})
        return replace(record, **{**private, "options": Options.from_wire(private["options"])}) if private else record


@dataclass
class Memory:
    """What outlives a generation: certbot's name for our certificate, and the links that we disabled."""

    lineage: str = ""
    disabled: dict[str, str] = field(default_factory=dict)
    deployment: str = ""  # the ID of the one that it was last given

    @classmethod
    def load(cls, layout: Layout) -> Memory:
        return cls(**sound_document(layout.memory))

    def save(self, layout: Layout) -> None:
        write_document(layout.memory, asdict(self))


def sound_document(path: Path) -> dict[str, Any]:
    """Empty where the file is missing or damaged, or is root's alone."""
    with suppress(DamagedFile, PermissionError):
        return read_document(path) or {}
    return {}
