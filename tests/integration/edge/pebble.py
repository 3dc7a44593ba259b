"""ACME authorities on loopback."""

import json
import os
import socket
import subprocess

from lab.system import free_port, wait_for
from tests.integration.edge.rig import make_certificate


class Authorities:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.chain, self.key = make_certificate(folder, "127.0.0.1")
        self.dns, management = f"127.0.0.1:{free_port()}", free_port()
        off = [f"-{name}=" for name in ("http01", "https01", "tlsalpn01", "defaultIPv6")]
        self._start(
            management, "pebble-challtestsrv", f"-dns01={self.dns}", f"-management=127.0.0.1:{management}", *off
        )

    def add(self, http_port):
        """The directory of a new authority, which looks for challenges at this port."""
        port = free_port()
        config = self.folder / f"{port}.json"
        pebble = {"listenAddress": f"127.0.0.1:{port}", "certificate": self.chain, "privateKey": self.key}
        config.write_text(json.dumps({"pebble": {**pebble, "httpPort": http_port, "tlsPort": free_port()}}))
        self._start(port, "pebble", "-config", config, "-dnsserver", self.dns)
        return f"https://127.0.0.1:{port}/dir"

    def count(self, event):
        return sum(log.read_text().count(event) for log in self.folder.glob("*.log"))

    def _start(self, port, *command):
        def is_up():
            with socket.socket() as trial:
                return trial.connect_ex(("127.0.0.1", port)) == 0

        steady = {**os.environ, "PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0", "PEBBLE_AUTHZREUSE": "0"}
        with (self.folder / f"{port}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, env=steady, stdout=log, stderr=log))
        wait_for(is_up)
