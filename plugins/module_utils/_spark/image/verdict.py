"""The probe's findings as sentences that name the setting and its nearest valid spelling."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .advice import advise

LONGEST_ERROR = 600
OTHER_BUILD = (
    "A recipe's flags and variables belong to its image, which may be a patched build or another version: "
    "use that image, or remove them."
)
OLD_DRIVER = re.compile(r"built for NVIDIA Driver Release (\S+) or later, but\s+version (\S+) was detected")


@dataclass(frozen=True)
class Findings:
    """What probe.py reports."""

    version: str
    flags: Mapping[str, str]  # every spelling, and the longest spelling of the same flag
    variables: list[str]
    unknown_flags: list[str]
    unknown_variables: Mapping[str, str | None]  # with vLLM's hint, if it has one
    unknown_choices: Mapping[str, Mapping[str, Any]]
    errors: list[str]
    cuda_error: str = ""
    lacks_cuda: bool = False
    banner: str = ""  # what the image's entry point printed


def gpu_refusal(findings: Findings) -> list[str]:
    if not findings.cuda_error:
        return []
    error = findings.cuda_error[:LONGEST_ERROR]
    return [*_old_driver(findings), *advise(f"{findings.banner}\n{error}"), f"CUDA said: {error}"]


def gpu_doubts(findings: Findings) -> list[str]:
    """Owners serve in spite of the banner's complaint, so only a failed CUDA call refuses."""
    if findings.lacks_cuda:
        return ["The image has no PyTorch with CUDA, so it cannot use the GPU. For a CPU, set spark_vllm_gpu to false."]
    return [
        f"{complaint} A first CUDA call did not show a fault. If the engine fails, update DGX OS or use an older image."
        for complaint in _old_driver(findings)
    ]


def _old_driver(findings: Findings) -> list[str]:
    versions = OLD_DRIVER.findall(findings.banner)
    return [
        f"The image was built for NVIDIA driver {built_for}, and the host has {own}." for built_for, own in versions
    ]


def refusals(findings: Findings) -> list[str]:
    found = [*_unknown_flags(findings), *_unknown_variables(findings)]
    if found:
        found.append(OTHER_BUILD)
    for flag, choice in findings.unknown_choices.items():
        near, known = nearest(choice["value"], choice["known"]), ", ".join(choice["known"])
        found.append(f"{flag} has no choice '{choice['value']}'. The nearest is '{near}'. It has: {known}.")
    return found + [error[:LONGEST_ERROR] for error in findings.errors]


def _unknown_flags(findings: Findings) -> Iterator[str]:
    spellings = findings.flags
    flags = [option for option in spellings if option.startswith("--")]
    for flag in findings.unknown_flags:
        switch = "--" + flag.removeprefix("--no-")
        if flag.startswith("--no-") and switch in spellings:
            yield f"{switch} cannot be set to false. Leave it out, or give it a value."
        else:
            # `tp: 2` arrives as --tp, and stands for vLLM's short option -tp.
            yield f"There is no flag {flag}. The nearest is {spellings.get(flag[1:]) or nearest(flag, flags)}."


def _unknown_variables(findings: Findings) -> Iterator[str]:
    for name, vllm_hint in sorted(findings.unknown_variables.items()):
        hint = vllm_hint or f"The nearest is {nearest(name, findings.variables)}."
        yield f"It does not read the variable {name}. {hint}"


def nearest(word: str, known: Iterable[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    completions = sorted((name for name in by_lower if name.startswith(word.lower())), key=len)
    near = completions or difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0)
    return by_lower[near[0]] if near else "none"
