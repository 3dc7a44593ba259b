"""For each shipped profile, a model folder with its geometry and a checkpoint of its size that takes no disk."""

from __future__ import annotations

import json
import os
from pathlib import Path

from .memory import GIB

PROFILES = Path("/etc/lab/profiles.json")
MODELS = Path("/srv/models")


def make_model(folder: Path, config: object, checkpoint_gib: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").touch()
    os.truncate(folder / "model.safetensors", round(checkpoint_gib * GIB))


def make_models() -> None:
    for name, profile in json.loads(PROFILES.read_text()).items():
        if "model_config" in profile:
            make_model(MODELS / name, profile["model_config"], profile["checkpoint_gib"])
