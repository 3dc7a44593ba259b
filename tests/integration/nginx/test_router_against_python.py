"""The router beside the engine's own parsers: a request reaches the model that the engine would read in it, or none.

For a longer search, set NGINX_ROUNDS and NGINX_SEED.
"""

import asyncio
import json
import os
import random
import re
from collections import Counter

import pytest
from starlette.formparsers import MultiPartException
from starlette.requests import Request

from tests.integration.nginx.conftest import ROUTES

ROUNDS = 10 * int(os.environ.get("NGINX_ROUNDS", "40"))
SEED = os.environ.get("NGINX_SEED", "0")
WINDOW = 65536
ENGINES = {name: model["upstream"] for model in ROUTES["models"] for name in model["served_names"]}
NAMES = [*ENGINES, "embed", "embed", "other", ""]
UNREADABLE = object()
# What a damaged body gains: the marks of both formats, and bytes on which decoders differ.
SHARDS = [
    *(b'"', b"\\", b"{", b"}", b"[", b"]", b":", b",", b";", b"=", b"*", b"-", b" ", b"\t", b"\r", b"\n", b"\r\n"),
    *(b"\0", b"\xc3", b"\xf0\x9f", b"\xc1\xad", b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\xc2\xa0", b"\\u006d"),
    *(b'"model":"embed",', b"; name=model", b"\r\n--B", b"\r\n--B\r\n", b"\r\n--B--"),
]


class Writer:
    """Writes text and not values, so that keys can repeat and any letter can be an escape."""

    def __init__(self, rng):
        self.rng = rng
        self.is_odd = rng.random() < 0.6  # The router may refuse an odd body, and no other.

    def pick(self, usual, odd=()):
        return self.rng.choice(odd if odd and self.is_odd and self.rng.random() < 0.1 else usual)

    def filler(self, chance):
        """Of a size around those at which the router changes its method."""
        size = self.rng.choice([1024, 4096, 16384, WINDOW, 2 * WINDOW]) + self.rng.randrange(-200, 40)
        return "x" * size * (self.rng.random() < chance)

    def damaged(self, data):
        for _ in range(self.rng.choice([0, 0, 1, 2]) * self.is_odd):
            marks = [found.start() for found in re.finditer(rb"[^x]", data)] or [0]
            at = self.rng.choice(marks)
            data = data[:at] + self.rng.choice([b"", *SHARDS]) + data[at + self.rng.choice([0, 0, 1, 2]) :]
        return data


class JsonWriter(Writer):
    def request(self):
        members = [self.member(0) for _ in range(self.rng.randrange(7))]
        members += [f'"tools":["{self.filler(1)}",{{"model":{{}}}}]'] * (self.rng.random() < 0.5)
        text = f"{self.gap()}{{{','.join(members)}{self.gap()}}}{self.gap()}"
        wide = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
        return "application/json", self.damaged(text.encode(self.pick(["utf-8", "utf-8", "utf-8-sig"], wide)))

    def gap(self):
        return self.pick(["", "", " ", "\r\n\t"], [" " * size for size in (31, 32, 33, 510, 1017, 1100, WINDOW)])

    def string(self, text):
        quoted = json.dumps(text, ensure_ascii=self.rng.random() < 0.5)
        if text.isascii() and text.isalpha() and len(text) < 9 and self.rng.random() < 0.15:
            return re.sub(r"\w", lambda m: self.pick([m[0], f"\\u{ord(m[0]):04x}", f"\\u{ord(m[0]):04X}"]), quoted)
        return quoted

    def awkward(self):
        marks = ['"', "\\", "{", "}", "[", "]", ":", ",", "model", '"model":', "é", "😀"]
        text = "".join(self.rng.choices(marks, k=self.rng.randrange(6)))
        return self.string(f"{text} {self.filler(0.03)}{text}")

    def member(self, depth):
        if self.rng.random() < 0.3:
            key = self.string("model")
            value = self.pick([*(self.string(name) for name in NAMES), "null"], ["1", "{}", '["embed"]'])
        else:
            key, value = self.awkward(), self.value(depth + 1)
        return f"{self.gap()}{key}{self.gap()}:{self.gap()}{value}{self.gap()}"

    def value(self, depth):
        kind = self.rng.randrange(5 if depth < 4 else 3)
        if kind == 4:
            return "{" + ",".join(self.member(depth) for _ in range(self.rng.randrange(4))) + "}"
        if kind == 3:
            return "[" + ",".join(self.value(depth + 1) for _ in range(self.rng.randrange(4))) + "]"
        return [self.awkward(), self.string("model"), self.pick(["null", "-1.5e3", "true", "NaN"])][kind]


class FormWriter(Writer):
    def request(self):
        self.boundary = self.pick(["B", "B", "----WebKitFormBoundary7MA4", "a'(b)+_,-./:=?c"])
        kind = self.pick(
            ["multipart/form-data; boundary={}", 'Multipart/Form-Data;charset=UTF-8; BOUNDARY="{}"'],
            ["multipart/form-data; boundary=C; boundary={}", "multipart/form-data; boundary={}; boundary*=C"],
        )
        start = self.pick(["", "", "\r\n"], ["preamble\r\n", "\n"])
        end = self.pick(["--\r\n", "--"], ["", "--\r\nepilogue", "--\r\n" + self.part() + f"--{self.boundary}--"])
        parts = "".join(self.part() for _ in range(self.rng.randrange(1, 6)))
        return kind.format(self.boundary), self.damaged(f"{start}{parts}--{self.boundary}{end}".encode())

    def part(self):
        is_model = self.rng.random() < 0.4
        name = "model" if is_model else self.pick(["file", "Model", "model_x", "words[]"])
        disposition = self.pick(
            ['form-data; name="{}"', "form-data; name={};", 'form-data;NAME = "{}" ; size=1'],
            ["form-data; name*=utf-8''{}", "form-data; name=x; name={}", "form-data; name={}; name=x", "name={}"],
        ).format(name)
        files = ["", '; filename="model"', r'; filename="C:\é \"a\";.wav"', "; filename=a; filename*=utf-8''a"]
        disposition += self.pick([""] if is_model else files, [*files, '; filename="; name=model"', r'; x="\\"'])
        head = [f"{self.pick(['Content-Disposition: ', 'content-disposition:'])}{disposition}"]
        head += self.pick([[], ["Content-Type: text/plain"]], [["Content-Disposition: form-data; name=model"], [" x"]])
        self.rng.shuffle(head)
        decoy = '\r\n--C\r\nContent-Disposition: form-data; name="model"\r\n\r\nembed\r\n'
        value = self.pick(NAMES, ["embed\r\n", "\ufeffembed", f"--{self.boundary}"])
        value = value if is_model else self.pick(["", decoy]) + self.filler(0.4) + self.pick(["", decoy])
        line = self.pick(["\r\n"], [" \r\n", "\n"])
        return f"--{self.boundary}{line}" + "\r\n".join([*head, "", value, ""])


def json_model(kind, body):
    try:
        return json.loads(body).get("model")
    except (ValueError, AttributeError):
        return UNREADABLE


def form_model(kind, body):
    async def receive():
        return {"type": "http.request", "body": body}

    async def read():
        async with Request({"type": "http", "headers": [(b"content-type", kind.encode())]}, receive).form() as form:
            return form.get("model")

    try:
        return asyncio.run(read())
    except MultiPartException:
        return UNREADABLE


@pytest.mark.parametrize(("writer", "engine_reads"), [(JsonWriter, json_model), (FormWriter, form_model)])
def test_a_request_reaches_the_model_that_the_engine_reads_or_none(edge, writer, engine_reads):
    seen = Counter()
    for number in range(ROUNDS):
        rng = random.Random(f"{SEED} {number}")
        written = writer(rng)
        kind, body = written.request()
        name = engine_reads(kind, body)
        outcome = edge.engine_for([body] if rng.random() < 0.5 else body, content_type=kind)
        if name is None or isinstance(name, str):
            allowed = {ENGINES.get(name or "chat", 404), *([400] if written.is_odd else [])}
        else:  # The engine refuses it, wherever it goes.
            allowed = {"chat", "embed", 400, 404}
        assert outcome in allowed, (number, name, kind, re.sub(rb"(.)\1{40,}", rb"\1...", body))
        seen[outcome] += 1
    print(seen)
    assert set(seen) == {"chat", "embed", 400, 404}
