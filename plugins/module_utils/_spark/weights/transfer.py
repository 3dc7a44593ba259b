"""The only code that needs huggingface_hub. It runs in a process of its own, which can be ended when it hangs."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

NO_LIBRARY = 3
READY = "huggingface_hub is loaded"
# What the library logs before it sits out a rate limit. It adds one second to what the Hub asks for.
WAITING = re.compile(r"Rate limited\. Waiting (\d+)")
_PARALLEL_FILES = 8


def environment(inherited: Mapping[str, str], scratch: Path, xet: bool) -> dict[str, str]:
    unwanted = ("HF_TOKEN", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_XET_HIGH_PERFORMANCE", "HF_XET_HP")
    return {
        **{name: value for name, value in inherited.items() if name not in unwanted},
        **({} if xet else {"HF_HUB_DISABLE_XET": "1"}),
        "HF_HOME": str(scratch),
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_VERBOSITY": "warning",
        # A repair must not link to a damaged copy in the cache-wide store.
        "HF_HUB_DISABLE_SHARED_BLOBS": "1",
        # Left alone, Xet buffers 8 GB or more of the memory that a running model lives in.
        "HF_XET_RECONSTRUCTION_DOWNLOAD_BUFFER_SIZE": "512mb",
        "HF_XET_RECONSTRUCTION_DOWNLOAD_BUFFER_PERFILE_SIZE": "64mb",
        "HF_XET_RECONSTRUCTION_DOWNLOAD_BUFFER_LIMIT": "1gb",
        "HF_XET_CHUNK_CACHE_SIZE_BYTES": "0",
    }


def main() -> int:
    """Fetch what one line of JSON on standard input orders. The last line on standard error says why not."""
    order = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        fetch = importlib.import_module("huggingface_hub").hf_hub_download
    except ImportError:
        return NO_LIBRARY
    # Progress is read from the files' sizes, and on a slow line 10 MiB between two writes would look like a stall.
    vars(importlib.import_module("huggingface_hub.constants"))["DOWNLOAD_CHUNK_SIZE"] = 256 * 1024
    print(READY, flush=True)
    status = 0
    with ThreadPoolExecutor(_PARALLEL_FILES) as pool:
        names = {pool.submit(fetch, filename=name, **order["with"]): name for name in order["names"]}
        # One file's failure lets the others finish, since only finished files are kept.
        for download in as_completed(names):
            error = download.exception()
            if error:
                print(f"{names[download]}: {' '.join(str(error).split()) or repr(error)}", file=sys.stderr, flush=True)
                status = 1
    return status


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
