"""The task of an entry that names none, as vLLM would choose it from the flags and the model's files."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..errors import SparkedgeError
from .engines.table import ENGINES
from .task import EMBED, GENERATE, RERANK, TASKS, TRANSCRIBE, Task

_SPEECH = re.compile(r"Whisper|ASR|Asr|Transcribe")
_SCORER = re.compile(r"For(SequenceClassification|Ranking)$")
_ENCODER = re.compile(r"(Bert|Roberta|MPNet|Gte\w*|Embed\w*|Bidirectional)Model$|ForMaskedLM$")
_POOLING_LAYER = re.compile(r"\d+_Pooling/config\.json")  # of sentence-transformers


def task_by_flags(flags: Mapping[str, Any]) -> Task:
    """What is assumed until the files are known. Fingerprints rest on it, so it must not change."""
    pools = flags.get("runner") == "pooling" or "embed" in (flags.get("convert"), flags.get("task"))
    switched = (task for kind in ENGINES.values() for task, flag in kind.task_flags.items() if flags.get(flag))
    return EMBED if pools else TASKS[next(switched, GENERATE.name)]


def task_by_files(name: str, flags: Mapping[str, Any], config: Mapping[str, Any], files: Collection[str]) -> Task:
    overrides = flags.get("hf_overrides")
    config = {**config, **(overrides if isinstance(overrides, Mapping) else {})}
    architecture = str(next(iter(config.get("architectures") or ()), ""))
    conversions = (flags.get("convert"), flags.get("task"))
    if "embed" in conversions:
        return EMBED
    if _SCORER.search(architecture) or "classify" in conversions or "score" in conversions:
        if (labels := len(config.get("id2label") or ())) > 1 and "classifier_from_token" not in config:
            raise SparkedgeError(
                f"{name} is a classifier with {labels} labels, and vLLM ranks only with one. The tasks here are chat, "
                "embeddings, reranking and transcription. If it can do one of them, name that as the entry's `task`."
            )
        return RERANK
    if _SPEECH.search(architecture):
        return TRANSCRIBE
    pools = _ENCODER.search(architecture) or any(map(_POOLING_LAYER.fullmatch, files))
    return EMBED if pools and flags.get("runner") != "generate" else task_by_flags(flags)
