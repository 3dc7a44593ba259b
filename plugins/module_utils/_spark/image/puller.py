"""The detached half of a pull: `docker pull`, its progress, and the entry in the ledger."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path

from ..._shared.process import run
from ..job import Job
from .images import find_image
from .ledger import editing_ledger

_LAYER = re.compile(r"([0-9a-f]{12}): (.+)")


def main() -> int:
    job = Job(Path(sys.argv[1]))
    reference = job.accept()["image"]
    held_before = run("docker", "image", "ls", "--all", "--quiet", "--no-trunc").split()
    layers: dict[str, str] = {}
    line = ""
    with subprocess.Popen(
        ["docker", "pull", "--", reference], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as pull:
        for line in pull.stdout or ():
            if layer := _LAYER.match(line):
                layers[layer[1]] = layer[2]
                job.write("progress", {"layers": layers})
    image = None if pull.returncode else find_image(reference)
    # The same image under another name was somebody else's first.
    if image and image.id not in held_before:
        with editing_ledger() as pulled:
            pulled[image.id] = reference
    job.write("outcome", {"error": None if image else line.strip() or "docker pull was killed"})
    return 0
