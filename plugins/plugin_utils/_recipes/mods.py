"""A recipe's mods and hooks, packed on the controller into one archive that only a container ever opens."""

from __future__ import annotations

import base64
import gzip
import hashlib
import io
import re
import shlex
import stat
import tarfile
from collections.abc import Iterator
from pathlib import Path

from ...module_utils._shared.coerce import as_mapping, as_text
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.entry import Mods
from .recipe import Recipe

LARGEST_MIB = 4  # The archive travels with the entry, in several tasks of each run.
MOST_FILES = 1000
FOLDERS_ABOVE = 3  # A registry keeps mods/ at its top, and its recipes this deep.

_Files = dict[str, tuple[bytes, bool]]  # contents, and whether it is a program


class MissingMod(SparkedgeError):
    pass


def script_names(recipe: Recipe) -> list[str]:
    """A hook is named by its place and program, since the rest of it may hold a secret."""
    programs = [re.findall(r"[\w./-]+|$", hook)[0] if isinstance(hook, str) else "copy" for hook in recipe.hooks]
    return [*(f"pre_exec {number} ({program})" for number, program in enumerate(programs, 1)), *recipe.mods]


def pack_mods(recipe: Recipe, folder: Path) -> Mods:
    """`folder` holds the recipe. As in sparkrun, the hooks come first."""
    files: _Files = {}
    steps = []
    for hook in recipe.hooks:
        if isinstance(hook, str):
            steps.append(f"bash -c {shlex.quote(hook)}")
            continue
        copy = as_mapping(hook, f"{recipe.where}: each of pre_exec")
        if "source_host" in copy or "copy" not in copy:
            raise SparkedgeError(f"{recipe.where} has a hook that is neither a command nor a `copy` from beside it.")
        source = _find(as_text(copy["copy"], f"{recipe.where}: copy"), [folder], recipe)
        _add(source, files, recipe)
        steps.append(_copy_step(source, copy.get("dest")))
    for name in recipe.mods:
        source = _find(re.sub(r"^(@[^/]+/)?(\./)?(mods/)?", "", name), list(_mod_folders(folder)), recipe)
        if not (source / "run.sh").is_file():
            raise SparkedgeError(f"{recipe.where} has the mod {name}, but {source} has no run.sh.")
        _add(source, files, recipe)
        steps.append(f'(cd "$mods"/{shlex.quote(source.name)} && chmod +x run.sh && ./run.sh)')

    names = script_names(recipe)
    lines = ["set -e", 'export WORKSPACE_DIR="$PWD"', 'mods=$(dirname "$0")']
    lines += [line for name, step in zip(names, steps) for line in (f"echo {shlex.quote(Mods.STEP + name)}", step)]
    archive = _tar({**files, Mods.SCRIPT: ("\n".join([*lines, ""]).encode(), True)})
    return Mods(names, hashlib.sha256(archive).hexdigest(), base64.b64encode(gzip.compress(archive, mtime=0)).decode())


def _copy_step(source: Path, dest: object) -> str:
    if not dest or str(dest).rstrip("/") == f"{Mods.FOLDER}/{source.name}":
        return "true"  # The archive has put it there.
    contents = shlex.quote(source.name + ("/." if source.is_dir() else ""))
    return f'mkdir -p {shlex.quote(str(dest))}; cp -R "$mods"/{contents} {shlex.quote(str(dest))}'


def _mod_folders(folder: Path) -> Iterator[Path]:
    yield from (folder / "mods", folder)
    for parent in list(folder.parents)[:FOLDERS_ABOVE]:
        if parent.stat().st_mode & stat.S_IWOTH:  # Anybody could have put a mod in /tmp.
            return
        yield parent / "mods"


def _find(name: str, folders: list[Path], recipe: Recipe) -> Path:
    if name.startswith(("/", "~")) or ".." in Path(name).parts or not Path(name).name:
        raise SparkedgeError(f"{recipe.where} names '{name}', outside its own folder. Put the files beside the recipe.")
    for folder in folders:
        if (source := folder / name).exists():
            if not source.resolve().is_relative_to(folder.parent.resolve() / folder.name):
                raise SparkedgeError(f"{source} is a link out of its folder. Put the files themselves there.")
            return source
    raise MissingMod(
        f"{recipe.where} needs '{name}', which is not on the controller. Copy it from the recipe's registry, "
        f"or from the mods of eugr/spark-vllm-docker, to {folders[0] / name}."
    )


def _add(source: Path, files: _Files, recipe: Recipe) -> None:
    for path in source.rglob("*") if source.is_dir() else [source]:
        name = path.relative_to(source.parent)
        if {".git", "__pycache__"} & {*name.parts} or (path.is_dir() and not path.is_symlink()):
            continue
        if not path.is_file() or not path.resolve().is_relative_to(source.resolve()):
            raise SparkedgeError(f"{path} is neither a file nor a link to one in {source}. Put the file itself there.")
        size = path.stat().st_size + sum(len(contents) for contents, _ in files.values())
        if size > LARGEST_MIB * 2**20 or len(files) >= MOST_FILES:
            raise SparkedgeError(
                f"{recipe.where} has mods of more than {LARGEST_MIB} MiB or {MOST_FILES} files. "
                "Build them into an image of your own."
            )
        file = path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR)
        if files.setdefault(str(name), file) != file:
            raise SparkedgeError(f"{recipe.where} has two different folders called {source.name}. Rename one.")


def _tar(files: _Files) -> bytes:
    """With no times or owners, so that every checkout of the same files gives the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, (contents, is_program) in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(contents), 0o755 if is_program else 0o644
            tar.addfile(member, io.BytesIO(contents))
    return buffer.getvalue()
