"""Where the edge keeps its files, and what it remembers."""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .._files import read_document, write_document
from .settings import Backend
from .variables import parse_backends

# The first line of every nginx file of ours, by which a stray copy is known.
MARKER = "# Written by sparkedge.inference.edge_nginx. Edits are lost at its next run."
# With no explicit default, nginx gives unknown names to the site that it reads first. So ours sorts last.
ENTRY_NAME = "zzz-sparkedge.conf"
RECORD_NAME = "site.json"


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
        self.key = self.state / "api-key"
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

    @property
    def url(self) -> str:
        scheme, usual_port = ("https", 443) if self.certificate else ("http", 80)
        return f"{scheme}://{self.domain}" + (f":{self.port}" if self.port != usual_port else "")

    def to_json(self) -> str:
        return json.dumps({"format": 1, **vars(self), "backends": [each.to_wire() for each in self.backends]}) + "\n"

    @classmethod
    def live(cls, layout: Layout) -> Record | None:
        folder = layout.live_folder()
        document = read_document(folder / RECORD_NAME) if folder else None
        return cls(**{**document, "backends": parse_backends(document["backends"])}) if document else None


@dataclass
class Memory:
    """What outlives a generation: certbot's name for our certificate, and the links that we disabled."""

    lineage: str = ""
    disabled: dict[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, layout: Layout) -> Memory:
        return cls(**read_document(layout.state / "state.json") or {})

    def save(self, layout: Layout) -> None:
        write_document(layout.state / "state.json", asdict(self))
