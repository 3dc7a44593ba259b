"""A model's file in vllm-project/recipes, as its site would put the command together for one Spark."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._shared.coerce import as_list, as_mapping, as_text
from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.flags import split_flags
from .recipe import Recipe

SPARK, STRATEGY = "dgx_spark_gb10", "single_node_tp"
Section = Mapping[str, Any]


def read_vllm_project(document: Section, name: str, recipe: Recipe) -> None:
    where, model = recipe.where, document["model"]
    if "omni" in (_part(document, "meta").get("tasks") or ()):
        raise SparkedgeError(
            f"{where} is for vLLM-Omni, which makes pictures or sound. Choose a language model's file."
        )
    variants = as_mapping(document.get("variants"), f"{where}: variants") or {"default": {}}
    if name and name not in variants:
        raise SparkedgeError(f"{where} has no variant '{name}'. Give one of {', '.join(variants)} as `service`.")
    name = name or next(
        (key for key in variants if _part(variants, key, "hardware_overrides", SPARK)), next(iter(variants))
    )
    variant, strategy = _part(variants, name), _part(document, "strategy_overrides", STRATEGY)
    on_a_spark = _part(variant, "hardware_overrides", SPARK)
    layers = [variant, on_a_spark, strategy]
    layers += [own] if (own := _on_blackwell(strategy)) else [_on_blackwell(document), _on_blackwell(variant)]

    recipe.model = recipe.repo = as_text(variant.get("model_id") or model["model_id"], f"{where}: model_id")
    newest = f"vllm/vllm-openai:{'nightly' if model.get('nightly_required') else 'latest'}"
    recipe.image = next(filter(None, map(_image, (on_a_spark, variant, model))), newest)
    lists = [model.get("base_args"), *(layer.get("extra_args") for layer in layers), *_features(document, name, recipe)]
    items = [str(item) for words in lists for item in as_list(words, f"{where}: args")]
    # Some give a flag and its value as one item.
    recipe.flags += split_flags([re.sub(r"^(--[\w.-]+) +", r"\1=", item) for item in items], where)
    for variables in (_part(model, "base_env"), *(_part(layer, "extra_env") for layer in layers)):
        recipe.env |= {key: str(value) for key, value in variables.items()}
    if others := [key for key in variants if key != name]:
        recipe.dropped.append(f"the variants {', '.join(others)} (this is {name}; `service` chooses another)")
    if document.get("dependencies"):
        recipe.dropped.append("its dependencies (the image has to have them)")


def _features(document: Section, variant: str, recipe: Recipe) -> Iterator[object]:
    for name in _part(document, "features"):
        feature = _part(document, "features", name)
        if name in (document.get("opt_in_features") or ()):
            recipe.dropped.append(f"the optional feature {name}")
        elif STRATEGY in feature.get("strategies", [STRATEGY]):
            modes = [
                key
                for key in _part(feature, "modes")
                if variant in _part(feature, "modes", key).get("variants", [variant])
            ]
            wishes = (
                _part(document, "variants", variant, "default_modes").get(name),
                feature.get("default_mode"),
                *modes,
            )
            chosen = next((_part(feature, "modes", mode) for mode in wishes if mode in modes), feature)
            yield (_part(chosen, "hardware_overrides", SPARK) or _on_blackwell(chosen)).get("args", chosen.get("args"))


def _image(section: Section) -> str | None:
    image = section.get("docker_image")
    for key in ("nvidia", "cu130"):
        image = image.get(key, image) if isinstance(image, Mapping) else image
    return image if isinstance(image, str) else None


def _on_blackwell(section: Section) -> Section:
    return _part(section, "hardware_overrides", "blackwell") or _part(section, "hardware_overrides", "nvidia")


def _part(section: Section, *keys: str) -> Section:
    for key in keys:
        section = inner if isinstance(inner := section.get(key), Mapping) else {}
    return section
