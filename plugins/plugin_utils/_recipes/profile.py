"""A recipe as a profile for one entry: fitted to its nodes, and held to what the entry allows."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.entry import Mods, Mount
from ...module_utils._shared.model.flags import PARALLEL_SIZES
from ...module_utils._shared.model.references import FOLDER_MOUNT, Reference, redirect
from .managed import cache_folders, engine_env, engine_flags
from .mods import MissingMod, pack_mods, script_names
from .recipe import Recipe
from .shell import UNKNOWN
from .sources import PUBLISHED, split_quant

_CACHE = re.compile(
    r"""(^|/)\.?(cache|hf[-_]?(cache|home)|huggingface|triton|nv|tilelang|torchinductor\w*)(/|$)
    |^/(dev/(shm|infiniband)|etc/(localtime|timezone)|sys/class/infiniband)$""",
    re.VERBOSE,
)
_IN_HUB_CACHE = re.compile(r".*/models--([^/]+?)--([^/]+)/snapshots/([0-9a-f]{40})(?:/?|/(.+\.gguf))")
_FOR_THE_GPU_OR_FABRIC = re.compile(
    r"--cap-add (CAP_)?(IPC_LOCK|SYS_NICE|SYS_RESOURCE)|--device (/dev/infiniband|/dev/nvidia|nvidia\.com).*"
)


@dataclass(frozen=True)
class Wishes:
    """What the user's own entry says."""

    keys: Mapping[str, Any]  # those that it shares with a profile
    nodes: int
    trust_mods: bool
    mounts: list[Mount]
    security_options: list[str]


@dataclass(frozen=True)
class Import:
    profile: dict[str, Any]
    mods: Mods | None
    dropped: list[str]
    obstacles: list[str]


def import_recipe(recipe: Recipe, wishes: Wishes) -> Import:
    flags, env = (
        redirect(_without_own_model(recipe, engine_flags(recipe, wishes.keys["vllm_args"])), _by_repository),
        engine_env(recipe),
    )
    weights = _weights(recipe, wishes)
    flags = _following_the_model(recipe, flags, is_folder="path" in {**weights, **wishes.keys})
    _drop_unused_mounts(recipe, [flags, env])
    profile = {**weights, "engine": recipe.engine.name, "image": _image(recipe), "vllm_args": flags, "env": env}
    if recipe.build and "image" not in wishes.keys:
        raise SparkedgeError(
            f"{recipe.where} needs a source build of {recipe.engine.title} ({recipe.build}), which "
            "cannot be pinned beforehand. Build the image on the Spark, and name it as the entry's `image`."
        )
    if "chat_template" in wishes.keys:
        flags.pop("chat_template", None)
    _refuse_privileges(recipe, wishes)
    obstacles = [
        *_fit_to_nodes(recipe, flags, wishes),
        *ungranted(recipe.where, recipe.security_options, wishes),
    ]
    mods = None
    try:
        mods = _mods(recipe, wishes.trust_mods)
    except MissingMod as missing:
        obstacles.append(str(missing))
    dropped = list(dict.fromkeys(recipe.dropped))
    # Ansible would render such text on the controller, if a play kept the entry in a variable.
    if recipe.file and re.search(r"\{[{%]", str([profile, dropped, obstacles, script_names(recipe)])):
        raise SparkedgeError(f"{recipe.where} has Jinja in a value. Give a template as the entry's `chat_template`.")
    return Import({key: value for key, value in profile.items() if value}, mods, dropped, obstacles)


def too_few_nodes(where: str, least: int) -> str:
    return f"{where} needs at least {least} Sparks. List them in the entry's `nodes`."


def ungranted(where: str, security_options: Iterable[str], wishes: Wishes) -> list[str]:
    return [
        f"{where} asks for the security option {option}, which a recipe cannot grant itself. "
        "If you agree, list it in the entry's `security_options`."
        for option in security_options
        if option not in wishes.security_options
    ]


def _weights(recipe: Recipe, wishes: Wishes) -> dict[str, Any]:
    model = recipe.model or ""
    if cached := _IN_HUB_CACHE.fullmatch(model):
        return {"repo": _repo_of(cached), "revision": cached[3]}
    is_replaced = "repo" in wishes.keys or "path" in wishes.keys
    is_file = model.endswith(".gguf") and ":" not in model and not recipe.engine.is_native
    if not model.startswith(("/", ".", "~")) and UNKNOWN not in model and not is_file:
        return {"repo": model, "revision": recipe.revision}
    path = model
    for target in sorted(filter(PurePosixPath(model).is_relative_to, recipe.mounts), key=len):
        path = recipe.mounts[target].rstrip("/") + model[len(target) :]
    if is_replaced:
        return {}
    if recipe.repo and recipe.repo != model and not recipe.repo.startswith(("/", ".", "~")):
        recipe.dropped.append(f"the model's folder (the role fetches {recipe.repo})")
        return {"repo": recipe.repo, "revision": recipe.revision}
    # A folder is mounted into the engine, so only the user may name one.
    if recipe.file or not path.startswith("/") or UNKNOWN in path:
        raise SparkedgeError(
            f"{recipe.where} takes its model from a folder or a shell's variable. Give the entry a `repo`, "
            "or the folder's whole path on the Spark as `path`."
        )
    return {"path": path}


def _image(recipe: Recipe) -> str | None:
    image = PUBLISHED.get(str(recipe.image).removesuffix(":latest"), recipe.image)
    if image and image.startswith(("vllm-node", "sparkrun-")):
        recipe.build = recipe.build or f"the local tag {image}"
    return image


def _following_the_model(recipe: Recipe, flags: dict[str, Any], is_folder: bool) -> dict[str, Any]:
    """A file in the model's folder is found where the role puts that folder."""

    def moved(reference: Reference) -> str:
        path, model = PurePosixPath(reference.target), PurePosixPath(split_quant(recipe.model or "")[0])
        if not (model.is_absolute() and path.is_relative_to(model)):
            return reference.target
        return str(FOLDER_MOUNT / path.relative_to(model)) if is_folder else str(path.relative_to(model))

    if not is_folder and isinstance(flags.get("mmproj"), str):
        recipe.dropped.append("--mmproj (the role fetches the repository's own projector)")
        del flags["mmproj"]
    return redirect(flags, moved)


def _drop_unused_mounts(recipe: Recipe, settings: object) -> None:
    """Those of the model's folder and of caches, unless another flag or variable leads into one."""
    served = [recipe.model or "", *cache_folders(recipe)]
    text = str(settings).replace(FOLDER_MOUNT, "")
    for target, source in list(recipe.mounts.items()):
        is_cache = _CACHE.search(target) or "/.cache/" in source
        is_replaced = any(PurePosixPath(path).is_relative_to(target) for path in served) and f"{target}/" not in text
        if is_cache or is_replaced:
            recipe.dropped.append(f"the mount at {target}".replace(UNKNOWN, "..."))
            del recipe.mounts[target]


def _refuse_privileges(recipe: Recipe, wishes: Wishes) -> None:
    for privilege in recipe.privileges:
        # Recipes for several Sparks use --privileged to reach RDMA, whose devices the role passes by name.
        if not _FOR_THE_GPU_OR_FABRIC.fullmatch(privilege) and (privilege != "--privileged" or recipe.min_nodes == 1):
            raise SparkedgeError(
                f"{recipe.where} asks for {privilege}. A recipe gets no privileges, since they would open the "
                "host to it. Remove that: the role passes the GPU and the fabric's devices itself."
            )
        recipe.dropped.append(f"docker {privilege}")
    for target, source in recipe.mounts.items():
        if target not in [mount.target for mount in wishes.mounts]:
            raise SparkedgeError(
                f"{recipe.where} asks for a mount of {source} at {target}, and a recipe gets no files of the host. "
                f"Remove it, or grant it read-only in the entry: mounts: [/path/on/the/spark:{target}]".replace(
                    UNKNOWN, "..."
                )
            )


def _fit_to_nodes(recipe: Recipe, flags: dict[str, Any], wishes: Wishes) -> Iterator[str]:
    nodes, own_flags = wishes.nodes, wishes.keys["vllm_args"]
    ranks = math.prod(flags.get(size) or 1 for size in PARALLEL_SIZES)
    if not recipe.engine.is_native:
        if max(recipe.min_nodes, flags.get("tp_size") or 1) > 1:
            yield f"{recipe.where} spans several Sparks, which only vLLM does here. Choose a recipe for one."
    elif nodes < recipe.min_nodes:
        yield too_few_nodes(recipe.where, recipe.min_nodes)
    elif nodes > (recipe.max_nodes or nodes):
        yield f"{recipe.where} runs on at most {recipe.max_nodes} of the entry's {nodes} `nodes`. List fewer."
    elif any(own_flags.get(size) for size in PARALLEL_SIZES):
        for size in PARALLEL_SIZES:
            flags.pop(size, None)
    elif ranks != nodes:  # A Spark has one GPU.
        for size in (*PARALLEL_SIZES, "decode_context_parallel_size"):
            if (value := flags.pop(size, None) or 1) > 1:
                recipe.dropped.append(f"--{size.replace('_', '-')} {value} (the entry's nodes number {nodes})")
        flags["tensor_parallel_size"] = nodes
        if isinstance(flags.get("speculative_config"), dict):
            flags["speculative_config"].pop("draft_tensor_parallel_size", None)


def _without_own_model(recipe: Recipe, flags: dict[str, Any]) -> dict[str, Any]:
    """As a draft or a tokenizer it is the default, and the entry may replace it."""
    speculation = flags["speculative_config"] if isinstance(flags.get("speculative_config"), dict) else {}
    for holder, key in ((speculation, "model"), (flags, "tokenizer")):
        if recipe.model and holder.get(key) == recipe.model:
            del holder[key]
    return flags


def _by_repository(reference: Reference) -> str:
    """A snapshot in the author's own Hub cache is fetched like any other repository."""
    cached = _IN_HUB_CACHE.fullmatch(reference.target)
    return f"{_repo_of(cached)}@{cached[3]}" if cached else reference.target


def _repo_of(cached: re.Match[str]) -> str:
    return f"{cached[1]}/{cached[2]}" + (f":{cached[4]}" if cached[4] else "")


def _mods(recipe: Recipe, trusted: bool) -> Mods | None:
    names = script_names(recipe)
    if names and not trusted:
        raise SparkedgeError(
            f"{recipe.where} runs somebody's scripts in the engine's image: {', '.join(names)}. "
            "Read them, and then give the entry trust_mods: true."
        )
    return pack_mods(recipe, recipe.file.parent.resolve()) if names and recipe.file else None
