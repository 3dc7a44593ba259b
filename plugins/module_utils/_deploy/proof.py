"""A real request to each engine from another machine, which proves the path and not the engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._engine.key import clean_key
from .._errors import SparkedgeError
from .._http import Endpoint
from .._inference import answer


def prove(address: str, models: Sequence[Mapping[str, Any]], api_key: str, timeout: int) -> dict[str, Any]:
    key = clean_key(api_key, "api_key")
    answers = {}
    for model in models:
        try:
            endpoint = Endpoint(f"http://{address}:{model['port']}", key, timeout)
            answers[model["name"]] = answer(endpoint, model["name"], model["task"], max_tokens=8)
        except SparkedgeError as error:
            raise SparkedgeError(
                f"{model['name']} gives this host no answer: {error}. Nothing was rolled back. If status.yml shows it "
                "answering on the Spark, check spark_vllm_address and any firewall between the two."
            ) from error
    return {"answers": answers}
