"""nginx configurations on disk, for the tests of the reader."""

import json
import os
from pathlib import Path

# Each tree has the verdict of nginx 1.22.1 beside it. The text is Latin-1.
CASES = json.loads(Path(__file__).with_name("upstreams.json").read_text())
MAIN = "events {}\nhttp {\n    include conf.d/*.conf;\n    include sites-enabled/*;\n}\n"


def upstream(name="pool"):
    return f"upstream {name} {{ server 127.0.0.1:1; }}\n"


def write_tree(root, files, links=None):
    """Write each character as one byte, in names too, and return the main file."""
    for name, text in {"nginx.conf": MAIN, **files}.items():
        path = root / os.fsdecode(name.encode("latin-1"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode("latin-1"))
    for name, target in (links or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(target)
    return root / "nginx.conf"
