"""The team's page under real nginx, and in real Chromium. SCREENSHOTS names a folder for pictures of it."""

import json
import os
import stat
import subprocess
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.clients.handover import sheets
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._usage.totals import ROUTE, Row, Tally, today
from lab.browser import open_browser
from lab.system import free_port
from tests.integration.edge.rig import CHAT, PAGE

ME = "/sparkedge/me"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
KEYS = {name: f"sk-{name}-it's-0123456789" for name in ("alice", "bob", "gone")}
CLIENTS = [
    {"name": "alice", "key": KEYS["alice"], "tokens_per_day": "2M", "max_streams": 4},
    {"name": "bob", "key": KEYS["bob"], "models": ["coder"], "tokens_per_day": 5, "requests_per_minute": 1},
    {"name": "gone", "key": KEYS["gone"], "expires": "2020-01-01"},
]


def stream(*deltas, end="data: [DONE]\n\n"):
    chunks = [*({"choices": [{"delta": one}]} for one in deltas), {"choices": [], "usage": {"completion_tokens": 9}}]
    return ": keep-alive\n\n" + "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + end


@pytest.fixture
def edge(host):
    def tally(back):
        day = today(-back)
        return asdict(Tally(day, "ab", (Row(day, "alice", "chat", 1, 900 * back, 100), Row(day, "bob", "coder", 1, 7))))

    def answer(path, headers, body):
        if path == CHAT and json.loads(body).get("stream"):
            return 200, host.said.encode()
        return 200, json.dumps({"tallies": list(map(tally, (0, 1, 2, 9, 40)))} if path == ROUTE else {}).encode()

    host.engine.answer, host.said = answer, stream({"reasoning": "Hm."}, {"content": "Grüße "}, {"content": MARKUP})
    backends = [
        {"name": "chat", "servers": [host.engine.address], "max_model_len": 262144},
        {"name": "coder", "servers": [f"127.0.0.1:{free_port()}"], "wake_servers": [host.engine.address]},
    ]
    host.values.update(backends=backends, clients=CLIENTS, usage=True, page_files=PAGE, keep_backends=True)
    host.values.update(domain="127.0.0.1", tls="local", certificate="", certificate_key="")
    host.converge()
    return host


@pytest.fixture
def ask(edge):
    return lambda path, key, **options: edge.ask(path, key=KEYS.get(key, key), name="127.0.0.1", **options)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def visit(browser, edge):
    """Fails on a script's error, a breach of the policy, a dialog, and a request to elsewhere or with a key in it."""
    origin, faults, urls = f"https://127.0.0.1:{edge.https}/", [], []

    def open_page(key=None, **device):
        page = browser.new_page(ignore_https_errors=True, permissions=["clipboard-read", "clipboard-write"], **device)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(origin)
        if key:
            expect(page.get_by_label("Your key")).to_be_focused()
            page.keyboard.insert_text(key)
            page.keyboard.press("Enter")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert faults == [] and [url for url in urls if not url.startswith(origin) or "sk-" in url] == []


def test_without_a_key_nothing_is_revealed(ask, edge):
    files = {"/": "index.html", "/sparkedge/page.js": "page.js", "/sparkedge/page.css": "page.css"}
    for path, name in files.items():
        assert (reply := ask(path, None)).text == PAGE[name]
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert [ask(ME, key).error()[1] for key in (None, "sk-wrong", "gone")] == ["invalid_api_key"] * 2 + ["key_expired"]
    card = next(edge.layout.cards.iterdir()).name
    assert {ask(path, "alice").status for path in (f"/{card}", f"{ME}/../{card}", f"{ME}/", "/index.html")} == {404}
    assert not edge.layout.cards.stat().st_mode & stat.S_IROTH


def test_one_key_learns_nothing_of_another_and_its_limits_do_not_hide_its_card(ask):
    assert ask(CHAT, "bob", body={"model": "coder"}).error() == (429, "daily_tokens_spent")
    reply, again = ask(ME, "bob"), ask(ME, "bob")
    assert (again.status, reply.headers["Cache-Control"]) == (200, "no-store")
    assert not [word for word in ("alice", "gone", '"chat"', "sk-bob", "sk-engine") if word in reply.text]
    card = reply.json()
    assert [(model["name"], model["state"]) for model in card["models"]] == [("coder", "asleep")]
    assert (card["name"], card["limits"]["tokens_per_day"], len(card["usage"])) == ("bob", 5, 4)


def test_the_timer_keeps_the_cards_true_and_a_revoked_key_has_none(ask, edge):
    edge.engine.answer = lambda *_: (503, b"")
    edge.run_timer("usage")
    assert ask(ME, "alice").json()["models"][0]["state"] == "down"
    edge.converge(keys_only=True, clients=CLIENTS[:1])
    assert [ask(ME, name).status for name in ("alice", "bob")] == [200, 401]
    assert len(list(edge.layout.cards.iterdir())) == 1


def test_without_the_authority_the_cards_stay_true_and_no_sheet_is_written(ask, edge):
    edge.engine.answer = lambda *_: (503, b"")
    trusted = edge.layout.authority.read_text()
    for path in (edge.layout.authority, edge.layout.authority_with_key, edge.layout.ledger):
        path.unlink()
    edge.run_timer("usage")
    with pytest.raises(SparkedgeError, match=str(edge.layout.authority)):
        sheets(edge.layout, ["alice"])
    edge.layout.authority.write_text(trusted)
    assert ask(ME, "alice").json()["models"][0]["state"] == "down"


def test_it_can_be_turned_off_or_replaced(ask, edge):
    edge.converge(server_directives="location = / { return 200 mine; }")
    assert ask("/", None).text == "mine"
    edge.converge(page=False)
    assert [ask(path, "alice").status for path in ("/", ME)] == [404, 404]
    assert [*edge.layout.cards.iterdir(), *edge.layout.page.iterdir()] == []


def test_a_colleague_needs_only_the_keyboard_and_what_a_model_says_stays_text(visit):
    page = visit(f" Key:      {KEYS['alice']} ")
    expect(page.get_by_role("heading", name="Models for alice")).to_be_focused()
    expect(page.get_by_role("listitem")).to_contain_text(["chat● awakechat, 262,144 tokens", "coder● asleep"])
    expect(page.locator("#limits")).to_contain_text("Tokens a day2,000,000")
    expect(page.locator("#totals")).to_contain_text("100 today, and 11,200 in all")
    for _ in ("forget", "prompt", "model", "send"):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#answer")).to_have_text(f"Grüße {MARKUP}")
    expect(page.locator("#reasoning")).to_have_text("Hm.")
    expect(page.locator("#speed")).to_contain_text("First token after")
    assert KEYS["alice"] not in page.content() + page.url
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_label("Your key")).to_be_empty()


def test_the_copied_settings_and_the_authority_work(visit, edge, tmp_path_factory):
    page, home = visit(KEYS["alice"]), tmp_path_factory.mktemp("home")
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copied")).to_contain_text("Copied")
    script = page.evaluate("navigator.clipboard.readText()")
    script += 'curl -fsS "$OPENAI_BASE_URL/models" -H "Authorization: Bearer $OPENAI_API_KEY"'
    assert b'"coder"' in subprocess.check_output(["sh", "-euc", script], env={"HOME": home, "PATH": "/usr/bin"})
    with page.expect_download() as saved:
        page.get_by_role("link").click()
    assert saved.value.path().read_text().strip() == edge.layout.authority.read_text().strip()


def test_each_refusal_is_put_in_words(visit, edge):
    for key, words in {"sk-wrong": "does not know that key", KEYS["gone"]: "expired", "sk-…": "Paste it again"}.items():
        expect((page := visit(key)).get_by_role("alert")).to_contain_text(words)
        expect(page.locator("#inside")).to_be_hidden()
    edge.said = stream({"content": "Half"}, end="")
    for name, words in {"bob": "spent its tokens", "alice": "cut off"}.items():
        (page := visit(KEYS[name])).get_by_role("button", name="Send").click()
        expect(page.locator("#speed")).to_contain_text(words)


@pytest.mark.parametrize(("width", "scheme"), [(1000, "light"), (320, "dark")])
def test_it_fits_the_screen_in_its_colours(visit, width, scheme):
    page = visit(KEYS["alice"], viewport={"width": width, "height": 700}, color_scheme=scheme)
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#speed")).to_contain_text("First token")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].partition(",")[0])
    assert (red > 128) == (scheme == "light")
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{scheme}.png", full_page=True)
