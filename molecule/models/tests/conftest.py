import functools
import shutil
from pathlib import Path

import pytest

from lab import downloads

CLIENTS = [
    {"name": "everything", "key": "sk-everything-only-for-the-lab"},
    {"name": "adapter", "key": "sk-adapter-only-for-the-lab", "models": ["tuned"]},
]
INSTALL = """#!/bin/bash
python3 -m zipfile -e soundfile-*.whl "$(python3 -c 'import site; print(site.getsitepackages()[0])')"
"""


@pytest.fixture(scope="session")
def deploy(play, tmp_path_factory):
    """The lab's image cannot read audio, like many of vLLM's own. The recipe's mod adds that."""
    folder = tmp_path_factory.mktemp("recipes")
    mod = shutil.copytree(downloads.audio_decoder(), folder / "mods/audio")
    (mod / "run.sh").write_text(INSTALL)
    recipe = shutil.copy(Path(__file__).parents[1] / "files/whisper.yaml", folder)
    return functools.partial(play, "site.yml", models_recipe=str(recipe), edge_nginx_clients=CLIENTS)


@pytest.fixture(scope="session")
def deployed(deploy):
    deploy()
