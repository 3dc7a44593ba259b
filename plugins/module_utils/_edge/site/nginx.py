"""The host's nginx: try a configuration aside, and make the running server take one."""

from __future__ import annotations

import os
import re
import signal
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt, run
from ..._shared.systemd import journal
from ..reader.tree import Tree
from .layout import Layout
from .network import processes

RELOAD_SECONDS = 60


def version() -> tuple[int, ...]:
    """Empty where nginx is not installed."""
    found = re.search(r"/(\d+)\.(\d+)\.(\d+)", attempt("nginx", "-v").stderr)
    return tuple(map(int, found.groups())) if found else ()


def has_njs(tree: Tree) -> bool:
    loaded = any("ngx_http_js_module" in " ".join(each.args) for each in tree.find("load_module"))
    return loaded or bool(re.search(r"--add-module=\S*njs", attempt("nginx", "-V").stderr))


class Nginx:
    def __init__(self, layout: Layout, tree: Tree) -> None:
        def path_of(name: str, default: str) -> Path:
            return Path(next((each.args[0] for each in tree.find(name) if each.args), default))

        self.layout = layout
        self.pid_file = path_of("pid", "/run/nginx.pid")
        self.error_log = path_of("error_log", str(layout.logs / "error.log"))
        temporary = (each.args[0] for each in tree.find("http", "client_body_temp_path") if each.args)
        self.body_folder = Path("/usr/share/nginx", next(temporary, "/var/lib/nginx/body"))

    def master(self) -> int | None:
        with suppress(OSError, ValueError):
            pid = int(self.pid_file.read_text())
            if _title(pid).startswith("nginx: master"):
                return pid
        return None

    def test(self) -> None:
        _test(self.layout.config, self.layout.config)

    def rehearse(self, loaded: Iterable[str], overlay: Mapping[str, str | None]) -> None:
        """Run `nginx -t` on a copy with `overlay` applied, so that what fails never stands where nginx reads."""
        home = self.layout.config.parent
        texts = {Path(os.path.normpath(name)): text for name, text in overlay.items()}
        for path in (Path(os.path.normpath(name)) for name in loaded):
            if path not in texts:
                texts[path] = path.read_text(encoding="utf-8", errors="surrogateescape")
        with tempfile.TemporaryDirectory(prefix="sparkedge-") as scratch:
            copy = Path(scratch, "nginx")
            moves = {f"{home}/": f"{copy}/", f"{self.layout.logs}/sparkedge.": f"{scratch}/sparkedge."}
            for folder in sorted({parent for path in texts for parent in path.parents if parent.is_relative_to(home)}):
                (copy / folder.relative_to(home)).mkdir()
            for folder in [copy, *copy.rglob("*")]:
                for path in (home / folder.relative_to(copy)).glob("*"):
                    if path not in texts and not (folder / path.name).exists():
                        (folder / path.name).symlink_to(path)
            for path, text in texts.items():
                if text is not None and path.is_relative_to(home):
                    for old, new in moves.items():
                        text = text.replace(old, new)
                    (copy / path.relative_to(home)).write_text(text, encoding="utf-8", errors="surrogateescape")
            _test(copy / self.layout.config.name, self.layout.config)

    def reload(self) -> None:
        """Return once only new workers take connections. `nginx -s reload` reports success whatever happens."""
        master = self.master()
        if master is None:
            self._start()
            return
        old = _workers(master)
        logged = self.error_log.stat().st_size if self.error_log.is_file() else None
        os.kill(master, signal.SIGHUP)
        deadline = time.monotonic() + RELOAD_SECONDS
        while any(map(_is_working, old)):
            cause = self._emergency(master, logged)
            if cause or time.monotonic() > deadline:
                raise SparkedgeError(f"nginx did not reload: {cause or f'see {self.error_log}'}")
            time.sleep(0.05)

    def _start(self) -> None:
        if not self.layout.is_system:
            run("nginx", "-c", str(self.layout.config))
        elif attempt("systemctl", "restart", "nginx", timeout=120).returncode:
            raise SparkedgeError(f"nginx did not start:\n{journal('nginx')}")

    def _emergency(self, master: int, since: int | None) -> str:
        if since is None:
            return ""
        with self.error_log.open("rb") as log:
            log.seek(since)
            causes = re.findall(rf"\[emerg\] {master}#\d+: (.*)", log.read().decode(errors="replace"))
        # nginx tries a busy port five times, and only then gives up.
        final = [cause for cause in causes if "Address already in use" not in cause]
        return causes[0] if final else ""


def _test(config: Path, shown_as: Path) -> None:
    result = attempt("nginx", "-t", "-q", "-c", str(config), timeout=300)
    if result.returncode:
        cause = result.stderr.strip().replace(str(config.parent), str(shown_as.parent))
        raise SparkedgeError(f"nginx refuses the configuration:\n{cause}")


def _title(pid: int) -> str:
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace")
    return ""


def _is_working(pid: int) -> bool:
    title = _title(pid)
    return title.startswith("nginx: ") and "shutting down" not in title


def _workers(master: int) -> list[int]:
    found = []
    for pid in filter(_is_working, processes()):
        with suppress(OSError):
            if f"\nPPid:\t{master}\n" in Path(f"/proc/{pid}/status").read_text(errors="replace"):
                found.append(pid)
    return found
