"""Fixtures for every scenario. With its hosts up, `pytest molecule/NAME/tests` works without molecule."""

import functools
import json
import os
import secrets
import sys
from pathlib import Path

import pytest
import testinfra

from lab import hosts, scenario, ssh, system
from lab.topology import host_named


@pytest.fixture(scope="session")
def inventory(request):
    """The scenario's inventory folder, or the one in LAB_INVENTORY."""
    folder = next(path for path in request.session.items[0].path.parents if (path / "molecule.yml").exists())
    return Path(os.environ.get("LAB_INVENTORY") or folder / "inventory").resolve()


@pytest.fixture(scope="session")
def groups(inventory):
    """Host names by group."""
    listing = system.run(Path(sys.executable).with_name("ansible-inventory"), "--list", "--inventory", inventory)
    return {name: group["hosts"] for name, group in json.loads(listing).items() if "hosts" in group}


@pytest.fixture(scope="session")
def play(inventory):
    """play("site.yml", "--limit=edge", fails=False, some_variable=1) returns a lab.scenario.Run."""
    return functools.partial(scenario.play, inventory)


@pytest.fixture(scope="session")
def machine():
    """machine("spark2") is a testinfra host, as root."""
    return lambda name: testinfra.get_host(f"ssh://{name}", ssh_config=str(ssh.SSH_CONFIG), sudo=True, controlpersist=0)


@pytest.fixture(scope="session")
def spark(machine, groups):
    return machine(groups["spark"][0])


@pytest.fixture(scope="session")
def edge(machine, groups):
    return machine(groups["edge"][0])


@pytest.fixture(scope="session")
def client(groups):
    """The public client of the first edge, with the first Spark's key and model."""
    return scenario.Client(groups["edge"][0], groups.get("spark", [None])[0])


@pytest.fixture
def mark():
    """A word that no other test has used, to make a release that is neither running nor rejected."""
    return f"mark-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def reboot():
    """reboot("spark2") returns when SSH and Docker are back, which is before an engine is."""
    return lambda name: hosts.restart(host_named(name))
