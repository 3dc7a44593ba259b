"""The collection as users get it: a clone, a tarball or a git URL, and none of this checkout's settings."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab.system import CACHE, CHECKOUT, run

TOOLS = Path(sys.executable).parent


def source_files() -> list[str]:
    """What a commit of the working tree would hold."""
    names = run("git", "-C", CHECKOUT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    return sorted(name for name in names if name and os.path.lexists(CHECKOUT / name))


def copy_project(folder: Path) -> Path:
    for name in source_files():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(CHECKOUT / name, folder / name, follow_symlinks=False)
    return folder


def commit(project: Path) -> str:
    """Make a copy a repository, and return the URL that ansible-galaxy installs it from."""
    git: list[str | Path] = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Copy")
    return f"git+{project.as_uri()}"


class User:
    """Somebody who has an empty home folder and one installation of Ansible."""

    def __init__(self, home: Path, tools: Path = TOOLS) -> None:
        self.home = home
        self.collection = home / ".ansible/collections/ansible_collections/sparkedge/inference"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHON"))}
        self.environment = {
            **inherited,
            "ANSIBLE_HOME": str(home / ".ansible"),
            "HOME": str(home),
            "LAB_CACHE": str(CACHE),
            "NO_COLOR": "1",
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
        }

    def run(self, *command: str | Path, cwd: Path | None = None, **variables: str) -> str:
        """Run a command that must succeed, and return all that it printed."""
        done = subprocess.run(
            command,
            cwd=cwd or self.home,
            env={**self.environment, "PWD": str(cwd or self.home), **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
            check=False,
        )
        assert done.returncode == 0, f"{command[0]} ended with {done.returncode}:\n{done.stdout[-12000:]}"
        return done.stdout

    def build(self, project: Path) -> Path:
        self.run("ansible-galaxy", "collection", "build", "--force", project)
        return next(self.home.glob("sparkedge-inference-*.tar.gz"))

    def install(self, source: str | Path, *options: str | Path) -> None:
        self.run("ansible-galaxy", "collection", "install", source, *options)
