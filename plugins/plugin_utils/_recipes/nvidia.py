"""The recipes of NVIDIA/local-ai-inference-recipes: one script opens a container, and a second serves in it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._shared.coerce import as_int, as_mapping, as_text
from ...module_utils._shared.errors import SparkedgeError
from .command import read_command, read_setup
from .recipe import Recipe


def read_nvidia(document: Mapping[str, Any], recipe: Recipe) -> None:
    where = recipe.where
    runtime, serve, topology = (
        as_mapping(document.get(key), f"{where}: {key}") for key in ("runtime", "serve", "topology")
    )
    backend = as_text(document.get("backend", "vllm"), f"{where}: backend")
    recipe.note_runtime(backend)
    if not serve.get("command"):
        raise SparkedgeError(f"{where} has no serve.command. Name the model's recipe.yaml.")
    recipe.min_nodes = as_int(topology.get("node_count") or 1, f"{where}: topology.node_count", minimum=1)
    setup = as_text(runtime.get("setup_command") or "", f"{where}: runtime.setup_command")
    if "docker build" in setup or "git clone" in setup:
        recipe.build = "runtime.setup_command"
    elif runtime.get(
        "image"
    ):  # With no image, the script installs vLLM on the host, and the entry's `image` does that.
        read_setup(setup, recipe)
    read_command(as_text(serve["command"], f"{where}: serve.command"), recipe)
    recipe.image = runtime.get("image") or recipe.image
