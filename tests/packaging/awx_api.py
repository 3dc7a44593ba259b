"""A stand-in for AWX's REST API that stores what awx.awx's modules send. It validates nothing."""

import itertools
import json
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

PREFIX = "/api/v2/"


class Api(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects = defaultdict(list)
        self.surveys = {}
        self._ids = itertools.count(1)

    def add(self, kind, /, **fields):
        number = next(self._ids)
        url = f"{PREFIX}{kind}/{number}/"
        related = {"survey_spec": f"{url}survey_spec/"}
        added = {"id": number, "type": kind[:-1], "url": url, "related": related, **fields}
        added |= {"summary_fields": {}, "scm_revision": ""}
        self.objects[kind].append(added)
        if kind == "job_templates":
            self.objects["unified_job_templates"].append(added)
        return added

    def get(self, number):
        return next(item for items in self.objects.values() for item in items if item["id"] == int(number))

    def related(self, item, name):
        return self.objects[f"{item['url']}{name}/"]

    def answer(self, method, path, query, body):
        kind, number, relation = [*path.removeprefix(PREFIX).strip("/").split("/"), "", ""][:3]
        if not number and method == "POST":
            return 201, self.add(kind, **body)
        if not number:
            # Schedules have no organization of their own, so a filter holds only for the fields that are there.
            return 200, _page([o for o in self.objects[kind] if all(str(o.get(k, v)) == v for k, v in query.items())])
        item = self.get(number)
        if not relation:
            item.update(body)
            return 200, item
        if relation == "survey_spec":
            self.surveys[item["name"]] = body or self.surveys.get(item["name"], {})
            return 200, self.surveys[item["name"]]
        if relation == "create_approval_template":
            approval = self.add("workflow_approval_templates", **body)
            item["unified_job_template"] = approval["id"]
            item["related"]["unified_job_template"] = approval["url"]
            return 201, approval
        if method == "POST":
            self.related(item, relation).append(self.get(body["id"]))
            return 204, None
        return 200, _page(self.related(item, relation))


def _page(results):
    return {"count": len(results), "next": None, "results": results}


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, answer = self.server.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
        self.send_response(status)
        self.send_header("X-API-Product-Name", "AWX")
        self.send_header("X-API-Product-Version", "24.6.1")
        self.end_headers()
        self.wfile.write(b"" if answer is None else json.dumps(answer).encode())

    do_GET = do_PATCH = do_POST = respond
