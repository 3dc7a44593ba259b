"""The webhook against a real server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.incidents import Incident
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.webhook import Webhook


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        if self.server.status:
            self.send_response(self.server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.seen, server.status = [], 204
        server.url = f"http://me:p%40ss@127.0.0.1:{server.server_port}/hooks/CANARY?token=CANARY"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def incidents(*times):
    return [Incident(time, "memory", "qwen", "Why.", {"consumers": []}) for time in times]


def test_each_new_incident_goes_once_across_restarts_and_a_clock_set_back(server, tmp_path):
    for times in ([50], [50, 60], [10, 50, 60], [10, 60]):
        assert Webhook(server.url, tmp_path / "sent.json").deliver(incidents(*times)) == 0
    assert [body["time"] for _, _, body in server.seen] == [60, 10]
    path, login, body = server.seen[0]
    assert (path, login) == ("/hooks/CANARY?token=CANARY", "Basic bWU6cEBzcw==")
    assert body.keys() == {"format", "text", "host", "time", "kind", "subject", "summary"}


@pytest.mark.parametrize("status", [500, 302, None])
def test_a_refused_incident_waits_its_turn_and_the_url_is_in_no_message(server, tmp_path, capsys, status):
    webhook = Webhook(server.url, tmp_path / "sent.json")
    webhook.deliver([])
    server.status = status
    assert [webhook.deliver(incidents(1, 2)) for _ in range(2)] == [2, 2]
    server.status = 200
    assert webhook.deliver(incidents(1, 2)) == 0
    assert [body["time"] for _, _, body in server.seen] == [1, 1, 1, 2]
    [complaint] = capsys.readouterr().out.splitlines()
    assert "CANARY" not in complaint


@pytest.mark.parametrize(
    "url", ["CANARY", "file:///CANARY", "https:///CANARY", "http://a:CANARY/", "http://a/CANARY é"]
)
def test_a_bad_url_is_refused_and_not_quoted(url):
    with pytest.raises(SparkedgeError, match="is not a URL") as refusal:
        Webhook(url)
    assert "CANARY" not in str(refusal.value)
