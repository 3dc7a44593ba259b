"""nginx_upstream_check's reader beside crossplane and `nginx -t`, on up to 10,000 sites."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import crossplane

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.upstreams import check

SIZES = (1_000, 10_000)
ROUNDS = 2
MOST_GROWTH_PER_SITE = 1.5
MAIN = """
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    include sites-enabled/*;
}
"""
SITE = """
upstream {pool} {{
    server 127.0.0.1:8000;
    keepalive 32;
}}
server {{
    listen 127.0.0.1:8080;
    server_name site{number}.example.test;
    location /v1/ {{
        proxy_pass http://{pool};
        proxy_set_header Host $host;
    }}
}}
"""


def write_sites(root: Path, count: int) -> Path:
    """The last site repeats the first one's upstream, so everybody has to read to the end."""
    for folder in ("sites-available", "sites-enabled"):
        (root / folder).mkdir(parents=True)
    for number in range(count):
        name = f"site{number:05}"
        (root / "sites-available" / name).write_text(SITE.format(number=number, pool=f"pool{number % (count - 1)}"))
        (root / "sites-enabled" / name).symlink_to(f"../sites-available/{name}")
    (root / "nginx.conf").write_text(MAIN)
    return root / "nginx.conf"


def with_reader(config: Path) -> list[str]:
    return [duplicate["name"] for duplicate in check(config, {}, enforce=False)["duplicates"]]


def with_crossplane(config: Path) -> list[str]:
    files = crossplane.parse(str(config), check_ctx=False, check_args=False)["config"]
    names = Counter(each["args"][0] for file in files for each in file["parsed"] if each["directive"] == "upstream")
    return [name for name, count in names.items() if count > 1]


def with_nginx(config: Path) -> list[str]:
    command = ["/usr/sbin/nginx", "-t", "-p", str(config.parent), "-c", str(config)]
    errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    return errors.partition("duplicate upstream ")[2].split('"')[1:2]


CONTENDERS: dict[str, Callable[[Path], list[str]]] = {
    "reader": with_reader,
    "crossplane": with_crossplane,
    "nginx -t": with_nginx,
}


def cpu_seconds() -> float:
    """Of this process and its children. Unlike the clock, it is not moved by other work on the machine."""
    return sum(os.times()[:4])


def best_times(config: Path) -> list[float]:
    times: dict[str, list[float]] = {name: [] for name in CONTENDERS}
    for _ in range(ROUNDS):
        for name, find in CONTENDERS.items():
            start = cpu_seconds()
            found = find(config)
            times[name].append(cpu_seconds() - start)
            if found != ["pool0"]:
                sys.exit(f"{name} found {found}, and not the one duplicate.")
    return [min(each) for each in times.values()]


def main() -> int:
    print(f"{'sites':>7}" + "".join(f"{name:>18}" for name in CONTENDERS))
    per_site = []
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            times = best_times(write_sites(Path(folder, str(size)), size))
            per_site.append(times[0] / size)
            print(f"{size:>7,}" + "".join(f"{each:>9.2f} s {each / times[0]:>5.1f}x" for each in times), flush=True)
    growth = per_site[-1] / per_site[0]
    print(f"The reader's time per site at {SIZES[-1]:,} is {growth:.2f} times that at {SIZES[0]:,}.")
    met = times[0] < min(times[1:]) and growth <= MOST_GROWTH_PER_SITE
    print(f"Target, faster than both and growth of at most {MOST_GROWTH_PER_SITE}: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
