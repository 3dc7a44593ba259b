"""Model profiles and entries as YAML, which only the controller can read."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ...module_utils._shared.coerce import as_list, as_text, parse_literal
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.entry import Entry
from .._recipes.documents import parse_yaml
from .models import resolve_models

SHIPPED = Path(__file__).parents[3] / "roles" / "spark_vllm" / "profiles"


def read_entries(entries: object, profile_dirs: object = None) -> list[Entry]:
    """spark_vllm_models as it is typed, laid over its profiles, recipes and commands."""
    return resolve_models(parse_entries(entries), load_profiles(profile_dirs))


def load_profiles(folders: object = None) -> dict[str, Any]:
    """Each profile by its file's name. A later folder wins over an earlier one, and any over the shipped profiles."""
    name = "spark_vllm_profile_dirs"
    profiles = {}
    for folder in (SHIPPED, *(Path(as_text(item, name)).expanduser() for item in as_list(folders, name))):
        if not folder.is_dir():
            raise SparkedgeError(f"{name} has {folder.absolute()}, which is not a folder on the controller.")
        for file in sorted(folder.iterdir()):
            if file.suffix in (".json", ".yaml", ".yml") and not file.name.startswith("."):
                profiles[file.stem.lower()] = parse_yaml(file.read_bytes(), str(file))
    return profiles


def parse_entries(entries: object, name: str = "spark_vllm_models") -> object:
    """spark_vllm_models as a survey's text area may hold it: JSON or YAML, perhaps with its fence and its name."""
    if not isinstance(entries, str):
        return entries
    text = re.sub(r"(?m)^\s*(```|//).*$", "", entries.lstrip("\ufeff")).replace("\xa0", " ")
    if re.match(r"\s*(\$ )?(sudo )?(docker run|vllm serve|llama-server|sglang serve) ", text):
        return [{"command": text}]
    if not re.search(r"^\s*[-\[{]|:\s", text):
        return text  # profiles or repositories by name alone
    try:
        parsed = parse_literal(text.strip(), name)
    except SparkedgeError:
        parsed = parse_yaml(text, name)
    return parsed.get(name, parsed) if isinstance(parsed, dict) else parsed
