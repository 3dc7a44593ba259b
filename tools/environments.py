"""Python environments for programs that cannot share .venv, such as other releases of ansible-core."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

from lab.system import CACHE, locked, run

_UV = Path(sys.executable).with_name("uv")

# The requirement, and the Python versions that it runs on, preferred first.
CORES = {
    "2.15": ("ansible-core==2.15.*", ("3.11", "3.10", "3.9")),
    "2.16": ("ansible-core==2.16.*", ("3.12", "3.11", "3.10")),
    "newest": ("ansible-core", ("3.14", "3.13")),
}


def core(release: str) -> Path:
    """The bin folder of one of CORES."""
    requirement, pythons = CORES[release]
    return environment(f"core-{release}", [requirement], pythons) / "bin"


def environment(name: str, requirements: list[str], pythons: tuple[str, ...] = ()) -> Path:
    """A virtual environment in the lab's cache. It is brought up to date once a day."""
    folder = CACHE / "environments" / name
    stamp, wanted = folder / "installed", f"{date.today()} {requirements}"
    with locked(f"environment-{name}"):
        if not stamp.exists() or stamp.read_text() != wanted:
            if not (folder / "bin/python").exists():
                run(_UV, "venv", "--clear", "--python", _python(pythons) if pythons else sys.executable, folder)
            run(_UV, "pip", "install", "--upgrade", "--compile-bytecode", "--python", folder, *requirements)
            stamp.write_text(wanted)
    return folder


def _python(versions: tuple[str, ...]) -> str:
    """An interpreter that is installed, or else a version for uv to download."""
    search = [os.environ["PATH"]]
    if shutil.which("pyenv"):
        # Its shims refuse every version but the selected one.
        search[:0] = map(str, Path(run("pyenv", "root").strip()).glob("versions/*/bin"))
    for version in versions:
        found = shutil.which(f"python{version}", path=os.pathsep.join(search))
        if found and subprocess.run([found, "--version"], capture_output=True, check=False).returncode == 0:
            return found
    return versions[-1]
