"""The ways in which the stand-in misbehaves.

They are chosen as `name` or `name=number`, separated by commas: in STANDIN_FAULT, or for a running engine in the
body of `PUT /standin/fault`, where an empty body ends them all.
"""

import os
import time

# Each fault, with the number that it has unless it is given one.
_DEFAULTS = {
    "exit": 2.0,  # exit after so many seconds of loading
    "slow_start": 30.0,  # seconds of loading
    "allocate_at_start": 1.0,  # GiB
    "allocate_on_request": 1.0,  # GiB
    "die_on_request": 0.0,
    "die_on_sampling": 0.0,  # only on a request with a top_p
    "hang": 0.0,  # healthy, with requests that run and never end
    "slow_tokens": 0.5,  # seconds a token
    "reasoning_only": 0.0,  # content is null, as when a thinking model runs out of tokens
    "think": 100.0,  # tokens of reasoning before each chat answer, unless the request turns thinking off
    "must_think": 0.0,  # no request can turn it off
    "bare_thoughts": 0.0,  # its thoughts come as content, as with no reasoning parser
    "chat_only": 0.0,  # it knows no answer in plain text
    "nonsense": 0.0,  # it knows no answer to a prompt of more tokens than this, and all embeddings are the same
    "repeat": 1.0,  # tokens in the one phrase that it says
    "ramble": 0.0,  # it calls no tool, and goes on to its limit
    "decline": 0.0,  # offered more tools than this, it calls none unless it is forced to
    "wrong_parser": 0.0,  # a call that is not forced stays in the text
    "greedy_parser": 0.0,  # or it vanishes
    "ignore_result": 0.0,  # given a tool's result, it calls the tool again
    "refuse_result": 0.0,  # its chat template cannot render a tool's result
    "bad_cache": 0.0,  # it knows no answer to a long prompt whose start it has seen before
    "lossy_cache": 0.0,  # it only forgets what that start said
    "keep_alive": 0.0,  # a comment before each event of a stream, as our class sends after a silence
}
_MOST_GIB = 8
_BLOCKS_PER_GIB = 16
_SECONDS_PER_TOKEN = 0.01
_PREFIX_LENGTH = 1000


class Faults:
    def __init__(self, choice: str) -> None:
        self._held: list[bytes] = []
        self._prefixes: set[str] = set()
        self.choose(choice)

    def choose(self, choice: str) -> None:
        pairs = [item.strip().partition("=") for item in choice.split(",") if item.strip()]
        if unknown := {name for name, _, _ in pairs} - set(_DEFAULTS):
            raise ValueError(f"unknown faults {sorted(unknown)}; known are {sorted(_DEFAULTS)}")
        self._chosen = {name: float(number or _DEFAULTS[name]) for name, _, number in pairs}
        self._held.clear()

    def __contains__(self, name: str) -> bool:
        return name in self._chosen

    def number(self, name: str) -> int:
        return int(self._chosen.get(name, 0))

    def hits_faulty_cache(self, prompt: str) -> bool:
        if len(prompt) < _PREFIX_LENGTH or not ("bad_cache" in self or "lossy_cache" in self):
            return False
        is_known = prompt[:_PREFIX_LENGTH] in self._prefixes
        self._prefixes.add(prompt[:_PREFIX_LENGTH])
        return is_known

    def while_loading(self) -> None:
        self._allocate(self._chosen.get("allocate_at_start", 0))
        time.sleep(self._chosen.get("slow_start", 0) + self._chosen.get("exit", 0))
        if "exit" in self:
            _die("RuntimeError: Engine core initialization failed: the stand-in was told to exit.")

    def before_answer(self, is_sampled: bool) -> None:
        self._allocate(self._chosen.get("allocate_on_request", 0))
        if "die_on_request" in self or (is_sampled and "die_on_sampling" in self):
            _die("vllm.v1.engine.exceptions.EngineDeadError: the stand-in was told to die on a request.")

    def before_token(self) -> None:
        time.sleep(self._chosen.get("slow_tokens", _SECONDS_PER_TOKEN))
        while "hang" in self:
            time.sleep(0.5)

    def _allocate(self, gib: float) -> None:
        while len(self._held) < min(gib, _MOST_GIB) * _BLOCKS_PER_GIB:
            self._held.append(b"\1" * (2**30 // _BLOCKS_PER_GIB))


def _die(message: str) -> None:
    print(f"ERROR {message}", flush=True)
    os._exit(1)
