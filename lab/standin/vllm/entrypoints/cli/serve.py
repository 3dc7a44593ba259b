"""The flags of `vllm serve` that tests use, under the names that the collection's probe imports."""

import argparse
import json

FlexibleArgumentParser = argparse.ArgumentParser

_INTEGERS = (
    "kv-cache-memory-bytes master-port max-model-len max-num-batched-tokens max-num-seqs nnodes node-rank"
    " long-prefill-token-threshold pipeline-parallel-size port seed shutdown-timeout tensor-parallel-size"
)
_TEXTS = (
    "attention-backend chat-template convert distributed-executor-backend host load-format master-addr moe-backend"
    " quantization reasoning-parser runner scheduling-policy tool-call-parser"
)
_SWITCHES = (
    "async-scheduling enable-auto-tool-choice enable-chunked-prefill enable-prefix-caching enforce-eager headless"
    " language-model-only trust-remote-code"
)
_MAPPINGS = (
    "default-chat-template-kwargs hf-overrides limit-mm-per-prompt override-generation-config speculative-config"
)


def make_arg_parser(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("model_tag", nargs="?")
    for name in _INTEGERS.split():
        parser.add_argument(f"--{name}", type=int)
    for name in _TEXTS.split():
        parser.add_argument(f"--{name}")
    for name in _SWITCHES.split():
        parser.add_argument(f"--{name}", action=argparse.BooleanOptionalAction)
    for name in _MAPPINGS.split():
        parser.add_argument(f"--{name}", type=json.loads)
    parser.add_argument("--allowed-media-domains", nargs="+")
    parser.add_argument("--middleware", action="append", default=[])
    parser.add_argument("--served-model-name", nargs="+")
    parser.add_argument("--gpu-memory-utilization", type=float)
    parser.add_argument("--dtype", choices=["auto", "bfloat16", "float16", "float32"])
    parser.add_argument("--kv-cache-dtype", choices=["auto", "fp8", "fp8_e4m3"])
    parser.set_defaults(host="0.0.0.0", port=8000, max_model_len=2048)
    return parser


def validate_parsed_serve_args(args: argparse.Namespace) -> None:
    if args.enable_auto_tool_choice and not args.tool_call_parser:
        raise TypeError("--enable-auto-tool-choice requires --tool-call-parser")
