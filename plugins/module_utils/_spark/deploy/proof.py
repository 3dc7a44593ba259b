"""A real request to each engine from another machine, which proves the path and not the engine."""

from __future__ import annotations

from collections.abc import Sequence

from ..._shared.errors import SparkedgeError
from ..._shared.http import Endpoint
from ..._shared.model.task import GENERATE, TASKS
from ..._shared.model.waking import STOPPED_ON_PURPOSE
from ..._shared.model.wire import Wire
from ..agent.key import clean_key


def prove(address: str, models: Sequence[Wire], api_key: str, timeout: int) -> Wire:
    key = clean_key(api_key, "api_key")
    answers = {}
    for model in (
        model for model in models if not model.get("rank") and not _may_be_stopped(model)
    ):  # only a leader serves
        try:
            endpoint = Endpoint(f"http://{address}:{model['port']}", key, timeout)
            answers[model["name"]] = TASKS.get(model["task"], GENERATE).ask(endpoint, model["name"])
        except SparkedgeError as error:
            raise SparkedgeError(
                f"{model['name']} gives this host no answer: {error}. It has passed its gate on the Spark, so check "
                "spark_vllm_address and any firewall between the two."
            ) from error
    return {"answers": answers}


def _may_be_stopped(model: Wire) -> bool:
    return bool(model.get("on_demand")) or model.get("state") in STOPPED_ON_PURPOSE
