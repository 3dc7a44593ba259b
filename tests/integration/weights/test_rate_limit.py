"""A Hub that answers 429 and says for how long: huggingface.co/docs/hub/rate-limits."""

import math
import time
from types import SimpleNamespace

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights import hub
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.weights.info import model_info
from lab.hub import Handler
from lab.system import wait_for


def refuse(world, headers_for):
    """Answer 429 to each request for which `headers_for` gives headers."""

    class Limited(Handler):
        def _answer(self):
            if headers := headers_for(self):
                return self._json(429, {"error": "Too many requests"}, headers)
            return super()._answer()

    world.hub.RequestHandlerClass = Limited


def refuse_first(world, headers):
    answers = iter([headers])
    refuse(world, lambda request: next(answers, None))


def refuse_transfers(world, seconds):
    """For `seconds` from the first time that huggingface_hub asks for a shard."""
    ends = []

    def headers_for(request):
        if request.path.endswith(".safetensors") and request.headers["User-Agent"] != "sparkedge.inference":
            ends.append(time.monotonic() + seconds)
            if (left := math.ceil(ends[0] - time.monotonic())) > 0:
                return {"RateLimit": f'"resolvers";r=0;t={left}'}
        return None

    refuse(world, headers_for)


@pytest.fixture
def sleeps(monkeypatch):
    slept = []
    monkeypatch.setattr(hub, "time", SimpleNamespace(sleep=slept.append, monotonic=time.monotonic))
    return slept


def describe(world):
    return model_info(world.repo, endpoint=world.hub.url, cache_dir=world.cache)


def plan(world):
    return world.ensure(check_mode=True)


@pytest.mark.parametrize("look_up", [describe, plan])
@pytest.mark.parametrize(
    "headers",
    [
        {"RateLimit": '"api";r=0;t=55'},
        {"ratelimit": '"pages"; r=9; t=200, "api"; r=0; t=55', "Retry-After": "1"},
        {"RateLimit": '"api";r=400;t=200', "Retry-After": "55"},
    ],
)
def test_a_look_up_waits_as_long_as_it_is_asked_to_and_says_so(world, sleeps, look_up, headers):
    refuse_first(world, headers)
    assert look_up(world)["warnings"] == [f"{world.hub.url} limits requests and asked for a wait of 55 s."]
    assert sleeps == [56]


def test_a_wait_that_cannot_be_read_gives_the_usual_pause(world, sleeps):
    refuse_first(world, {"Retry-After": "soon"})
    assert describe(world)["warnings"] == []
    assert sleeps == [1]


def test_a_look_up_does_not_wait_an_hour(world, sleeps):
    refuse_first(world, {"Retry-After": "3600"})
    with pytest.raises(SparkedgeError, match=r"wait of 3600 s\. Run again after that"):
        describe(world)
    assert sleeps == []


def test_a_download_waits_and_says_so_and_that_is_no_stall(world):
    refuse_transfers(world, 6)
    started = world.ensure(wait=0, stall_timeout=4)
    wait_for(lambda: "asked for a wait of" in world.ensure(wait=0, **started["rejoin"])["progress"])
    result = world.ensure(**started["rejoin"])
    assert world.is_faithful(result)
    assert result["warnings"] and all("asked for a wait of" in warning for warning in result["warnings"])


def test_a_download_does_not_wait_an_hour(world):
    refuse_transfers(world, 3600)
    with pytest.raises(SparkedgeError, match=r"wait of 3\d+ s\. Run again after that"):
        world.ensure()
