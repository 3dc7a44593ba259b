import json
import os
import random
import select
import time
from contextlib import closing
from pathlib import Path

import pytest

WINDOW = 65536
ENGINES = {"chat": "chat", "org/Chat-1B": "chat", "modèle": "chat", "embed": "embed", "org/Embed": "embed"}


def in_a_file(body):
    """http.client sends a list in chunks, and nginx keeps a body of unknown length in a file."""
    return [body]


places = pytest.mark.parametrize("place", [bytes, in_a_file], ids=["memory", "file"])


@places
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"model":"embed"}', "embed"),
        ('{"messages":[{"content":"hi"}],"model":"org/Embed","stream":true}', "embed"),
        ('\ufeff \n{ "model"\t:\r\n"embed" }\n', "embed"),
        (r'{"\u006d\u006F\u0064\u0065\u006c":"org\/\u0045mbed"}', "embed"),
        ('{"model":"modèle"}', "chat"),
        ('{"model":"embed","tools":[{"model":"chat"}],"x":{"model":"chat"}}', "embed"),
        (r'{"model":"embed","a":"\",\"model\":\"chat","b":"\\","c":"]}"}', "embed"),
        ('{"model":"embed","user":"model","stop":["model","chat"]}', "embed"),
        ('{"model":"chat","model":"embed"}', "embed"),
        ('{"model":"embed","t":NaN,"deep":' + "[" * 200 + "]" * 200 + "}", "embed"),
        ('{"model":"embed","model":null}', "chat"),
        ('{"x":{"model":"embed"}}', "chat"),
        ('[{"model":"embed"}]', 400),
        ('{"Model":"embed"}', "chat"),
        ('{"model":""}', "chat"),
        ('{"model":"embed","messages":[', 400),
        ("not JSON", 400),
        ("", "chat"),
        ('{"model":"Embed"}', 404),
        ('{"model":"__proto__"}', 404),
        (r'{"model":"\ud800\u0000"}', 404),
        ('{"model":"' + "é" * 5000 + '"}', 400),
        ('{"model"' + " " * 1100 + ':"embed"}', 400),
        ('{"model":' + " " * 1100 + '"embed"}', 400),
        ('{"model":["embed"]}', 400),
        ("{model:embed}", 400),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_the_last_top_level_model_decides(edge, place, body, expected):
    assert edge.engine_for(place(body.encode())) == expected


def test_a_request_without_a_body_goes_to_the_first_model_that_the_key_may_use(edge):
    assert edge.ask(None, method="GET")[1]["engine"] == "chat"
    assert edge.ask(None, method="GET", client="limited")[1]["engine"] == "embed"


def test_the_content_type_does_not_hide_json(edge):
    assert edge.engine_for(b'{"model":"embed"}', content_type="application/x-www-form-urlencoded") == "embed"


@pytest.mark.parametrize(
    ("client", "names"),
    [("anyone", list(ENGINES)), ("constructor", list(ENGINES)), ("limited", ["embed", "org/Embed"])],
)
def test_a_key_is_told_of_the_models_that_it_may_use(edge, client, names):
    status, listing = edge.ask(None, method="GET", path="/v1/models", client=client)
    assert (status, listing["object"], [model["id"] for model in listing["data"]]) == (200, "list", names)
    status, answer = edge.ask(b'{"model":"gpt-4"}', client=client)
    assert (status, answer["error"]["code"]) == (404, "model_not_found")
    assert answer["error"]["message"] == f"The model 'gpt-4' does not exist. Available models: {', '.join(names)}."


@places
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b'{"model":"chat"}', 404),
        (b'{"model":"embed","model":"chat"}', 404),
        (b'{"model":"embed","m\\u006fdel":"chat"}', 404),
        (b'{"model":"chat","model":"embed"}', "embed"),
        (b'{"model":"chat"', 400),
        ('{"model":"chat"}'.encode("utf-16"), 400),
    ],
)
def test_a_limited_key_never_reaches_another_engine(edge, place, body, expected):
    assert edge.engine_for(place(body), client="limited") == expected


@pytest.mark.parametrize("size", [100, 300_000])
@pytest.mark.parametrize("order", [1, -1], ids=["field first", "file first"])
@pytest.mark.parametrize(("name", "expected"), [("org/Embed", "embed"), ("other", 404), (None, "chat")])
def test_an_upload_is_routed_by_its_model_field(edge, size, order, name, expected):
    parts = [
        b'name="%s"\r\n\r\n%s' % ((b"model", name.encode()) if name else (b"language", b"en")),
        b'name="file"; filename="model"\r\nContent-Type: audio/wav\r\n\r\n' + random.Random(0).randbytes(size),
    ]
    body = b"".join(b"--B\r\nContent-Disposition: form-data; %s\r\n" % part for part in parts[::order]) + b"--B--\r\n"
    assert edge.engine_for(body, content_type="multipart/form-data; boundary=B") == expected


def form(*dispositions, boundary="B"):
    parts = (f"--{boundary}\r\nContent-Disposition: form-data; {each}\r\n" for each in dispositions)
    return f"{''.join(parts)}--{boundary}--\r\n".encode()


EMBED, LARGE = 'name="model"\r\n\r\nembed', 'name="prompt"\r\n\r\n' + "x" * 100_000


@places
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (form(LARGE, EMBED, LARGE), "embed"),
        (form("name=model;\r\n\r\nembed"), "embed"),
        (form("name=model\r\n\r\nchat", LARGE, EMBED), "embed"),
        (form(EMBED, 'name="x"\r\n\r\n\nContent-Disposition: form-data; name="model"\r\n\r\nchat'), "embed"),
        (form(EMBED, "name=file; filename=é.wav; filename*=utf-8''%C3%A9.wav\r\n\r\n"), "embed"),
        (form("name*=utf-8''model\r\n\r\nembed"), 400),
        (form('name="x"; filename="a\\\\"; z="; name=model; y="\r\n\r\nembed'), 400),
        (form(EMBED)[:-4], 400),
        (form(EMBED) + form(EMBED), 400),
        (form(*["name=x\r\n\r\n"] * 1001), 413),
    ],
    ids=lambda value: ascii(value)[40:90],
)
def test_a_form_is_read_whole_or_refused(edge, place, body, expected):
    assert edge.engine_for(place(body), content_type="multipart/form-data; boundary=B") == expected


@pytest.mark.parametrize(
    "kind",
    ["multipart/form-data; boundary=B; charset=utf-16", "multipart/form-data", "application/x-www-form-urlencoded"],
)
def test_an_upload_in_another_encoding_is_refused(edge, kind):
    status, answer = edge.ask(form(EMBED), content_type=kind, path="/v1/audio/transcriptions")
    assert (status, answer["error"]["code"]) == (400, "unreadable_body")


def test_a_window_may_end_at_any_byte_of_a_form(edge):
    for shift in range(100, 190):
        body = form("name=x\r\n\r\n" + "x" * (WINDOW - shift + 70), EMBED)
        assert edge.engine_for(in_a_file(body), content_type="multipart/form-data; boundary=B") == "embed", shift


@places
def test_a_window_may_end_at_any_byte(edge, place):
    head = rb'{"model":"embed","a":[{"model":"chat"}],"b":"\"]\\","c":"\\\"model\":\"chat'
    for shift in range(len(head) + 4):
        assert edge.engine_for(place(head + b"x" * (WINDOW - shift) + b'"}')) == "embed", shift


@pytest.mark.parametrize("size", [99_999, 100_000, 131_073, 2**26])
def test_a_large_body_arrives_whole(edge, size):
    assert edge.engine_for(b'{"model":"embed","input":"'.ljust(size - 2, b"x") + b'"}') == "embed"


def test_a_body_of_endless_keys_is_refused(edge):
    status, answer = edge.ask(rb'{"m\u006fdel":"embed"' + b',"padding":1' * 2000 + b"}")
    assert (status, answer["error"]["code"]) == (413, "request_too_large")


def test_others_are_served_while_a_body_is_read(edge):
    """The escape makes the router walk the whole body."""
    with closing(edge.send(rb'{"m\u006fdel":"embed","x":[' + b"[]," * 300_000 + b"0]}")) as slow:
        for _ in range(20):
            assert edge.engine_for(b"{}") == "chat"
        assert not select.select([slow.sock], [], [], 0)[0]
        assert json.load(slow.getresponse())["engine"] == "embed"


@places
def test_a_stream_flows_at_once_and_a_disconnect_cancels_it(edge, place):
    response = edge.send(place(b'{"model":"embed"}'), path="/v1/stream").getresponse()
    assert response.getheader("X-Model") == "embed"
    assert response.readline() == b"data: first\n"
    assert edge.cancelled.empty()
    response.close()
    assert edge.cancelled.get(timeout=60)


def test_a_client_that_leaves_while_its_body_is_read_leaves_nothing_behind(edge):
    def held():
        files = [os.path.realpath(path) for path in Path(f"/proc/{edge.pid}/fd").iterdir()]
        return [path for path in files if "/bodies/" in path] + list((edge.folder / "bodies").iterdir())

    # A stream that reached the engine and was not cancelled would hold the body's file for ever.
    with closing(edge.send(b"{}", method="GET", path="/v1/models")) as connection:
        connection.getresponse().read()
        connection.request("POST", "/v1/stream", rb'{"m\u006fdel":"embed","x":[' + b"[]," * 100_000 + b"0]}")
        assert edge.engine_for(b"{}") == "chat"
    deadline = time.monotonic() + 60
    while held():
        assert time.monotonic() < deadline, held()
        time.sleep(0.05)


@places
def test_limits_count_a_request_once(edge, place):
    """The key may have one stream open, and make three requests."""
    client = f"counted-{place.__name__}"
    assert [edge.engine_for(place(b"{}"), client=client) for _ in range(4)] == ["chat", "chat", "chat", 429]


def test_an_open_stream_counts_against_its_key(edge):
    response = edge.send(b"{}", path="/v1/stream", client="counted-stream").getresponse()
    assert edge.engine_for(b"{}", client="counted-stream") == 429
    response.close()
    assert edge.cancelled.get(timeout=60)


@places
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"model":"embed",TOOLS}', "embed"),
        ('{"messages":[{"content":"\\"model\\":[{"}],"model" : "embed",TOOLS}', "embed"),
        (' {"model":"embed",TOOLS}', "embed"),
        ('{"model":"embed","x":{"model":"chat"},TOOLS}', "embed"),
        ('{"model":"embed","stop":["model"],"a\\"model":"chat",TOOLS}', "embed"),
        ('{"model":"chat","m\\u006fdel":"embed",TOOLS}', "embed"),
        ('{"model":"chat","model"' + " " * 100 + ':"embed",TOOLS}', "embed"),
        ('{"model":"embed","user":"model"' + " " * 100 + ",TOOLS}", "embed"),
        ('{"model":"embed","model":null,TOOLS}', "chat"),
        ('{"x":{"model":"embed"},TOOLS}', "chat"),
        ('[{"model":"embed",TOOLS}]', 400),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_tool_schemas_after_the_model_change_nothing(edge, place, body, expected):
    schema = {"properties": {"model": {"type": "string"}}, "required": ["model"], "description": "x" * 3000}
    assert edge.engine_for(place(body.replace("TOOLS", f'"tools":{json.dumps([schema] * 30)}').encode())) == expected


def test_the_search_for_the_key_misses_none_between_two_windows(edge):
    for shift in range(-4, 24):
        body = b'{"model":"chat","model":"embed","x":"' + b"x" * (WINDOW - shift - 10) + b'"}'
        assert edge.engine_for(in_a_file(body)) == "embed", shift
