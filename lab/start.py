"""Start hosts together with all that they may fetch from the mirror."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from lab import downloads, engines, hosts
from lab.topology import Host


def build() -> None:
    downloads.models()  # First, or a Hub that cannot be reached would show only after minutes of other builds.
    with ThreadPoolExecutor() as pool:
        jobs: list[Future[Any]] = [pool.submit(engines.publish, image) for image in engines.IMAGES]
        jobs += [pool.submit(downloads.debian_packages, release) for release in downloads.RELEASES]
        jobs += [pool.submit(fetch) for fetch in (downloads.wheels, downloads.client_libraries)]
        for job in jobs:
            job.result()


def up(machines: Iterable[Host]) -> None:
    downloads.models()
    with ThreadPoolExecutor() as pool:
        building = pool.submit(build)
        hosts.up(machines)
        building.result()
