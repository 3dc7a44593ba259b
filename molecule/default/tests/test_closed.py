"""Who can reach the real engine, on any of its ports, and what our class inside it lets through."""

import json
import re
from pathlib import Path

import pytest

from lab import hosts
from lab.system import wait_for
from lab.topology import HOSTS, MIRROR

pytestmark = pytest.mark.core

KNOCK = """
import socket, sys
print(*(port for port in sys.argv[2:] if socket.socket().connect_ex((sys.argv[1], int(port))) == 0))
"""
LISTEN = "import socket, sys, time; server = socket.create_server(('', int(sys.argv[1]))); time.sleep(60)"
LATE_PORT, OWNERS_PORT = "45001", "45002"


def listening_ports(spark, container):
    pids = spark.check_output("docker top %s -o pid", container).split()[1:]
    lines = spark.check_output("ss --no-header --listening --tcp --numeric --processes").splitlines()
    return {line.split()[3].rpartition(":")[2] for line in lines if set(re.findall(r"pid=(\d+)", line)) & set(pids)}


def test_every_port_of_the_engine_is_closed_to_a_neighbour_and_the_owners_is_not(spark, engine, port, groups):
    own = listening_ports(spark, engine)
    assert own > {str(port)}, "vLLM opens ports of its own"
    # As PyTorch's store does before vLLM 0.31: on every interface.
    spark.check_output("docker exec --detach %s python3 -c %s %s", engine, LISTEN, LATE_PORT)
    spark.check_output("systemd-run --collect python3 -c %s %s", LISTEN, OWNERS_PORT)
    address = HOSTS[groups["spark"][0]].address()
    both = [LATE_PORT, OWNERS_PORT]
    wait_for(lambda: spark.check_output("python3 -c %s %s %s %s", KNOCK, address, *both).split() == both, "both ports")
    assert hosts.execute(MIRROR, "python3", "-c", KNOCK, address, *own, *both).split() == [OWNERS_PORT]


def test_our_class_guards_and_counts(spark, port):
    program = Path(__file__).with_name("try_meter.py").read_text()
    seen = json.loads(spark.check_output("python3 -c %s %s /etc/sparkedge/.env", program, str(port)))
    assert set(seen["no key"].values()) == {401}
    assert set(seen["with the key"].values()) == {200}
    assert seen["cancelled"] == [[[2000, 0]], ""]
    assert set(seen["hazards"].values()) == {400}
    assert seen["afterwards"] == 200
