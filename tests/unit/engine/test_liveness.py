import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.http import NoAnswer, Reply
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.engines.vllm import VLLM
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.task import GENERATE
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.liveness import HangDetector


class Engine:
    def __init__(self, metrics, answers):
        self.now, self._metrics, self._answers = 0, metrics, answers

    def request(self, path, body=None):
        if path == "/metrics":
            return Reply(200, self._metrics(self.now))
        if not self._answers:
            raise NoAnswer("timed out")
        return Reply(200, "{}")


@pytest.mark.parametrize(
    ("metrics", "answers", "hung_at"),
    [
        (lambda now: f'vllm:generation_tokens_total{{model_name="m"}} {now}', False, None),
        (lambda now: f"vllm:generation_tokens_total 5\nvllm:kv_cache_usage_perc {now / 1000}", False, None),
        (lambda now: "vllm:generation_tokens_total 5", True, None),
        (lambda now: f"vllm:generation_tokens_total 5\nvllm:num_requests_waiting {now}", False, 310),
        (lambda now: f"vllm:generation_tokens_total 5\nvllm:generation_tokens_total_x {now}", False, 310),
    ],
    ids=["busy", "long prefill", "idle", "hung with a growing queue", "hung with a look-alike metric"],
)
def test_only_a_hung_engine_is_called_hung(metrics, answers, hung_at):
    engine = Engine(metrics, answers)
    detector = HangDetector("m", GENERATE, VLLM.progress, clock=lambda: engine.now)

    def is_hung(now):
        engine.now = now
        return detector.is_hung(engine, hang_seconds=300)

    assert next(filter(is_hung, range(0, 1000, 10)), None) == hung_at


@pytest.mark.parametrize(("answers", "suspect_at"), [(True, None), (False, 40)], ids=["idle", "hung"])
def test_a_suspicion_comes_long_before_the_verdict(answers, suspect_at):
    engine = Engine(lambda now: "vllm:generation_tokens_total 5", answers)
    detector = HangDetector("m", GENERATE, VLLM.progress, clock=lambda: engine.now)

    def is_suspect(now):
        engine.now = now
        return not detector.is_hung(engine, hang_seconds=300, is_replica=True) and detector.is_suspect

    assert next(filter(is_suspect, range(0, 300, 10)), None) == suspect_at


@pytest.mark.parametrize(
    ("metrics", "is_idle"), [(lambda now: 5, True), (lambda now: now, False)], ids=["idle", "busy"]
)
def test_only_an_engine_with_no_work_is_idle(metrics, is_idle):
    engine = Engine(lambda now: f"vllm:generation_tokens_total {metrics(now)}", answers=True)
    detector = HangDetector("m", GENERATE, VLLM.progress, clock=lambda: engine.now)
    for engine.now in (0, 101):
        detector.is_hung(engine, hang_seconds=300)
    assert detector.is_idle == is_idle
