"""On a stranger: knocks at each HOST:PORT until the input closes. Prints the count, and those that opened."""

import json
import select
import socket
import sys
import time

DEADLINE = time.monotonic() + 5400
knocks, opened = 0, set()
while not select.select([sys.stdin], [], [], 0.2)[0] and time.monotonic() < DEADLINE:
    for target in sys.argv[1:]:
        host, port = target.split(":")
        with socket.socket() as connection:
            connection.settimeout(1)
            knocks += 1
            if connection.connect_ex((host, int(port))) == 0:
                opened.add(target)
print(json.dumps({"knocks": knocks, "opened": sorted(opened)}))
