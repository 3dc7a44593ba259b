"""The command line behind lab/ctl, lab/play and lab/client."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from lab import commands, engines, hosts, start
from lab.system import LabError
from lab.topology import host_named


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lab/ctl", description="Control the lab's hosts.")
    add = parser.add_subparsers(dest="action", required=True).add_parser
    add("build", help="fetch and build all that the lab needs, side by side")
    add("up", help="create the hosts that are missing").add_argument("hosts", nargs="*", type=host_named)
    add("remove", help="remove hosts").add_argument("hosts", nargs="+", type=host_named)
    add("restart", help="reboot a host").add_argument("host", type=host_named)
    add("list", help="show the running hosts")
    add("down", help="remove the lab and end what it started")
    execute = add("exec", help="run a command as root on a host")
    execute.add_argument("host", type=host_named)
    execute.add_argument("command", nargs=argparse.REMAINDER)
    load = add("load", help="put an engine image into a Spark's Docker ahead of a run")
    load.add_argument("host", type=host_named)
    load.add_argument("image", choices=engines.IMAGES)
    return parser


def _become(command: Sequence[str]) -> NoReturn:
    os.execvp(command[0], list(command))


def _at_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


def _control(options: argparse.Namespace) -> None:
    if options.action == "build":
        start.build()
    elif options.action == "up":
        start.up(options.hosts)
    elif options.action == "remove":
        hosts.remove(options.hosts)
    elif options.action == "restart":
        hosts.restart(options.host)
    elif options.action == "list":
        for host in hosts.running():
            print(f"{host.name:10}", *(f"{network.name}={host.address(network)}" for network in host.networks))
    elif options.action == "down":
        hosts.down()
    elif options.action == "exec":
        _become(commands.on_host(options.host, options.command or ["bash"], _at_terminal()))
    elif options.action == "load":
        hosts.execute(options.host, "docker", "pull", engines.publish(options.image))


def main(program: str, arguments: Sequence[str]) -> None:
    if program == "play":
        os.environ.update(commands.ansible_environment(), ANSIBLE_STDOUT_CALLBACK="sparkedge.inference.brief")
        _become(commands.playbook(arguments, os.environ.get("LAB_INVENTORY") or commands.DEMO_INVENTORY))
    if program == "client":
        edge, spark = os.environ.get("LAB_EDGE") or "edge1", os.environ.get("LAB_SPARK") or "spark1"
        environment = commands.client_environment(host_named(edge), host_named(spark))
        os.environ.update(environment)
        _become(commands.on_client(arguments or ["bash"], environment, _at_terminal()))
    _control(_parser().parse_args(arguments))


if __name__ == "__main__":
    try:
        main(sys.argv[1], sys.argv[2:])
    except LabError as error:
        sys.exit(f"lab: {error}")
