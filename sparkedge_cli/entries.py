"""From what a person types after `up` to an entry of spark_vllm_models."""

from __future__ import annotations

import hashlib
import re
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from .collection import DEFAULT_PROFILE, LARGEST_FILE, SparkedgeError, parse_repo, profiles, split_quant
from .project import plain

HUB = re.compile(r"(https?://)?(www\.)?(huggingface\.co|hf\.co)/|hf://", re.IGNORECASE)
RECIPE_ENDINGS = (".yml", ".yaml", ".sh", ".bash")
BASES = ("profile", "recipe", "repo")
# vLLM's tool and reasoning parsers, by a pattern in the repository's name. The first that matches holds.
FAMILIES = {
    r"embed|rerank|whisper|[-_]base\b|[-_]asr\b": (None, None),
    r"qwen3.*coder": ("qwen3_coder", None),
    r"qwen3\.\d": ("qwen3_xml", "qwen3"),
    r"qwen3.*instruct|qwen2\.5": ("hermes", None),
    r"qwen3": ("hermes", "qwen3"),
    r"gemma-?4": ("gemma4", "gemma4"),
    r"gpt-oss": ("openai", "openai_gptoss"),
    r"glm-?4\.[56]": ("glm45", "glm45"),
    r"glm-?(4\.7|5)": ("glm47", "glm45"),
    r"minimax-m2": ("minimax_m2", "minimax_m2"),
    r"nemotron-3": ("qwen3_coder", "nemotron_v3"),
    r"llama-3\.[123].*instruct": ("llama3_json", None),
    r"(mi|dev)stral": ("mistral", None),
}


@dataclass(frozen=True)
class Choice:
    entry: dict[str, Any]
    reason: str = ""


def choose(typed: str, recipes: Path) -> Choice:
    """A recipe from the web is saved in `recipes`."""
    text = plain(typed.strip())
    is_recipe = urlsplit(text).path.lower().endswith(RECIPE_ENDINGS)
    if re.match(r"https?://", text) and (is_recipe or not HUB.match(text)):
        file = _fetch(text, recipes)
        return Choice({"recipe": file}, f"The recipe is read from a copy of {text}.")
    if (file := Path(text).expanduser()).is_file():
        return Choice({"recipe": Path(plain(str(file.resolve())))})
    if "/" in text and is_recipe:
        raise SparkedgeError(f"There is no file {file}.")
    return _from_the_hub(text) if "/" in text else Choice({"profile": text})


def with_settings(entry: dict[str, Any], settings: Sequence[str]) -> dict[str, Any]:
    """Each is like concurrency=4 or vllm_args.max_model_len=65536."""
    for setting in settings:
        path, has_value, value = plain(setting).partition("=")
        *sections, name = path.strip().split(".", 1)
        if not (has_value and name):
            raise SparkedgeError("--set takes a name and a value, as in --set concurrency=4.")
        holder = entry.setdefault(sections[0], {}) if sections else entry
        holder[name] = _value(value)
    return entry


def base_of(entry: object) -> str:
    """What it serves."""
    return next((str(entry[key]) for key in BASES if key in entry), "") if isinstance(entry, Mapping) else str(entry)


def name_of(entry: object) -> str:
    """As far as the entry itself shows it."""
    named = entry.get("name") if isinstance(entry, Mapping) else None
    return str(named or base_of(entry).rpartition("/")[2].partition(":")[0]).lower()


def _value(text: str) -> object:
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError:
        return text
    # A number that would not be written as it was typed, such as 3.10, is text.
    return value if isinstance(value, (bool, list)) or text.startswith("{") or str(value) == text else text


def _from_the_hub(text: str) -> Choice:
    whole, quant = split_quant(text)
    repo, revision = parse_repo(whole, "The model")
    source, shipped = f"{repo}:{quant}" if quant else repo, profiles.load_profiles()
    pinned = {"revision": revision} if revision else {}
    if matching := [name for name, one in shipped.items() if source.lower() in _repos_of(one)]:
        best, *others = sorted(matching, key=lambda name: _rank(shipped[name]))
        further = f" Its other profiles are {', '.join(others)}." if others else ""
        return Choice({"profile": best, **pinned}, f"{source} has a profile, {best}.{further}")
    if quant or repo.lower().endswith("gguf"):
        return Choice({"engine": "llama.cpp", "repo": source, **pinned}, f"{source} is a GGUF, so llama.cpp serves it.")
    image = shipped[DEFAULT_PROFILE]["image"]
    name = repo.rpartition("/")[2].lower()
    tools, reasoning = next((parsers for family, parsers in FAMILIES.items() if re.search(family, name)), (None, None))
    flags = {"enable_auto_tool_choice": bool(tools), "tool_call_parser": tools, "reasoning_parser": reasoning}
    chosen = {flag: value for flag, value in flags.items() if value}
    parsers = f"the tool parser {tools}" if tools else "no tool parser"
    parsers += f" and the reasoning parser {reasoning}" if reasoning else ""
    entry = {"repo": repo, **pinned, "image": image, **({"vllm_args": chosen} if chosen else {})}
    return Choice(entry, f"{repo} has no profile. It gets the image {image}, with {parsers}.")


def _repos_of(profile: Mapping[str, Any]) -> tuple[str, str]:
    """With its quantisation and without."""
    repo = profile.get("repo", "").lower()
    return repo, split_quant(repo)[0]


def _rank(profile: Mapping[str, Any]) -> tuple[bool, int, bool]:
    """Safe first, then with the longest context, then plain."""
    flags = profile.get("vllm_args", {})
    return "risk" in profile, -flags.get("max_model_len", 0), "speculative_config" in flags


def _fetch(url: str, folder: Path) -> Path:
    raw = re.sub(r"^https://github\.com/([^/]+/[^/]+)/blob/", r"https://raw.githubusercontent.com/\1/", url)
    raw = raw.replace("/blob/", "/raw/", 1) if HUB.match(raw) or "/-/blob/" in raw else raw
    try:
        with urllib.request.urlopen(raw, timeout=30) as reply:
            content = reply.read(LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        raise SparkedgeError(f"Cannot fetch the recipe: {error}. Save it yourself, and give its path.") from error
    if len(content) > LARGEST_FILE:
        raise SparkedgeError(f"That file has more than {LARGEST_FILE:,} bytes, so it is no recipe.")
    name = Path(re.sub(r"[^\w.-]", "_", urlsplit(raw).path.rpartition("/")[2]).strip(".") or "recipe")
    # Many are called compose.yml, and one that is deployed must not change.
    file = folder / f"{name.stem}-{hashlib.sha256(content).hexdigest()[:8]}{name.suffix}"
    folder.mkdir(exist_ok=True)
    file.write_bytes(content)
    return file
