"""`vllm serve`: log the phases of a start as vLLM does, then serve."""

import argparse
import os
import signal
import sys
from pathlib import Path

from ... import __version__
from ...device import BUILT_FOR
from ...faults import Faults
from ...gpu_worker import load_model
from ...server import Server
from .serve import make_arg_parser, validate_parsed_serve_args

# In the cache that outlives a container, so that a release which has passed its gate can go bad.
_FAULT_FILE = Path("/cache/standin-fault")


def main() -> None:
    parser = argparse.ArgumentParser(prog="vllm")
    make_arg_parser(parser.add_subparsers(required=True).add_parser("serve"))
    args = parser.parse_args()
    validate_parsed_serve_args(args)
    # Process 1 has no default signal handlers.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    faults = Faults(_FAULT_FILE.read_text() if _FAULT_FILE.exists() else os.environ.get("STANDIN_FAULT", ""))

    _log(f"vLLM API server version {__version__}")
    if args.model_tag.startswith("/") and not Path(args.model_tag, "config.json").exists():
        sys.exit(f"ValueError: Invalid repository ID or local directory specified: '{args.model_tag}'.")
    _log(f"Starting to load model {args.model_tag}...")
    _open_device = load_model(args, _log) if BUILT_FOR else None
    faults.while_loading()
    _log("Loading weights took 0.01 seconds")
    _log("init engine (profile, create kv cache, warmup model) took 0.01 seconds")
    if args.headless:
        signal.pause()
    server = Server(args, os.environ.get("SPARKEDGE_KEY") or os.environ.get("VLLM_API_KEY", ""), faults)
    _log(f"Starting vLLM server on http://{args.host}:{args.port}")
    _log("Application startup complete.")
    server.serve_forever()


def _log(message: str) -> None:
    print(f"INFO {message}", flush=True)
