"""Runs inside an engine's image, and asks that image's vLLM what it makes of some flags, variables and the GPU.

The source is passed to `python3 -c`, so it imports nothing of the collection. It reports facts; verdict.py words them.
It relies only on names that vLLM has kept in place from 0.17 to 0.35, and treats the rest as optional.
"""

from __future__ import annotations

import importlib.util
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

# The parser takes any word for these flags, and vLLM looks the word up only when it starts.
REGISTRIES: dict[str, tuple[str, Callable[[Any], list[str]]]] = {
    "tool_call_parser": ("vllm.tool_parsers", lambda module: module.ToolParserManager.list_registered()),
    "reasoning_parser": ("vllm.reasoning", lambda module: module.ReasoningParserManager.list_registered()),
    "quantization": ("vllm.model_executor.layers.quantization", lambda module: module.QUANTIZATION_METHODS),
    "attention_backend": (
        "vllm.v1.attention.backends.registry",
        lambda module: [*module.AttentionBackendEnum.__members__, "AUTO"],
    ),
}
# The engine that still serves, or the page cache, may leave no room for a second user of a sound GPU.
GPU_IS_TAKEN = re.compile("out of memory|busy or unavailable")


def examine(
    flags: list[list[str]], variables: dict[str, str], files: dict[str, str], gpu: bool = False
) -> dict[str, Any]:
    """`flags` has one list of words for each flag. `files` are those that the image must hold, by flag."""
    set_by_image = set(os.environ)
    # A path means a file of the engine's container, which this one lacks.
    os.environ.update({name: value for name, value in variables.items() if not value.startswith("/")})
    vllm = importlib.import_module("vllm")
    envs = importlib.import_module("vllm.envs")
    assume_a_platform()
    serve = importlib.import_module("vllm.entrypoints.cli.serve")
    parser = serve.make_arg_parser(serve.FlexibleArgumentParser(prog="vllm serve"))
    parser.error = refuse
    spellings = {
        option: max(action.option_strings, key=len) for option, action in parser._option_string_actions.items()
    }

    # Whole names only: argparse would take --gpu-mem too, and the memory budget would never see that flag.
    unknown = [words for words in flags if flag_name(words) not in spellings]
    refusals = {flag_name(words): complaint(parse, parser, [words]) for words in flags if words not in unknown}
    sound = [words for words in flags if words not in unknown and not refusals[flag_name(words)]]
    errors = [f"{flag}: {re.sub('^argument [^ ]+: ', '', text)}" for flag, text in refusals.items() if text]
    if sound == flags and (text := complaint(validate, serve, parser, flags)):
        errors.append(text)

    unlisted = set(variables) - set(envs.environment_variables) - set_by_image
    unread = unlisted - read_in_source(unlisted, Path(vllm.__path__[0]))
    return {
        "version": vllm.__version__,
        "flags": spellings,
        "variables": sorted(name for name in envs.environment_variables if name.startswith("VLLM_")),
        "unknown_flags": [flag_name(words) for words in unknown],
        "unknown_variables": {name: getattr(envs, "removed_environment_variables", {}).get(name) for name in unread},
        "unknown_choices": dict(unknown_choices(parser, sound)),
        "errors": [*errors, *bad_variables(envs, variables), *missing_files(files, Path(vllm.__path__[0]))],
        **(try_cuda() if gpu else {}),
    }


def try_cuda() -> dict[str, Any]:
    """One kernel, through the image's own CUDA. Docker starts an image that is too new for the driver all the same."""
    torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None
    if torch is None or torch.version.cuda is None:
        return {"lacks_cuda": True}
    error = complaint(lambda: torch.ones(1, device="cuda").item())
    return {"cuda_error": error} if error and not GPU_IS_TAKEN.search(error) else {}


def assume_a_platform() -> None:
    """Building the parser needs some device. Where there is none, the CPU stands in, as it does for `vllm bench`."""
    with suppress(ImportError, AttributeError):
        platforms: Any = importlib.import_module("vllm.platforms")
        if platforms.current_platform.is_unspecified():
            platforms.current_platform = importlib.import_module("vllm.platforms.cpu").CpuPlatform()


def flag_name(words: list[str]) -> str:
    return re.split(r"[.=]", words[0])[0]


def refuse(message: str) -> NoReturn:
    raise ValueError(message)


def parse(parser: Any, flags: list[list[str]]) -> Any:
    return parser.parse_args(["/model", *(word for words in flags for word in words)])


def validate(serve: Any, parser: Any, flags: list[list[str]]) -> None:
    arguments = parse(parser, flags)
    arguments.subparser = "serve"
    arguments.chat_template = None  # It may name a file of the engine's container.
    serve.validate_parsed_serve_args(arguments)


def complaint(check: Callable[..., object], *arguments: Any) -> str | None:
    try:
        check(*arguments)
    except OSError:  # A file of the engine's container, again.
        return None
    except Exception as error:  # vLLM's checks raise many kinds.
        return " ".join(str(error).split()).removeprefix("Error: ") or repr(error)
    return None


def unknown_choices(parser: Any, flags: list[list[str]]) -> Iterator[tuple[str, dict[str, Any]]]:
    given = {words[0][2:].partition("=")[0].replace("-", "_"): words for words in flags}
    plugins = {"tool_call_parser": "tool_parser_plugin", "reasoning_parser": "reasoning_parser_plugin"}
    for key, (module, names_in) in REGISTRIES.items():
        if key in given and plugins.get(key) not in given:
            with suppress(ImportError, AttributeError, OSError):
                value = getattr(parse(parser, [given[key]]), key)
                names = sorted(names_in(importlib.import_module(module)))
                if value and isinstance(value, str) and value not in names and value.upper() not in names:
                    yield flag_name(given[key]), {"value": value, "known": names}


def bad_variables(envs: Any, variables: dict[str, str]) -> Iterator[str]:
    for name in variables:
        read = envs.environment_variables.get(name)
        if callable(read) and (text := complaint(read)):
            yield f"{name}: {text}"


def missing_files(files: dict[str, str], package: Path) -> Iterator[str]:
    for name, file in files.items():
        if not Path(file).exists() and not (package / "transformers_utils" / "chat_templates" / file).is_file():
            yield (
                f"--{name.replace('_', '-')}: the image has no file {file}. Supply it with `extra_files`, `mounts` "
                "or a recipe's mod. Name a draft, a tokenizer or an adapter by its repository, as org/name."
            )


def read_in_source(names: set[str], package: Path) -> set[str]:
    """The names that the code takes straight from the environment, as a fork's patches often do."""
    if not names:
        return set()
    lookup = re.compile(r"(?:getenv\(|environ\.get\(|environ\[)\s*[\"'](VLLM_\w+)")
    sources = (path.read_text(encoding="utf-8", errors="replace") for path in package.rglob("*.py"))
    return names.intersection(name for source in sources for name in lookup.findall(source))


if __name__ == "__main__":
    print("\nsparkedge-answer: " + json.dumps(examine(**json.load(sys.stdin))), flush=True)
