"""What the steps of one run have found on all hosts, joined for the next step. Each public method is one view."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.model.wire import Wire

Variables = Callable[[str], Any]  # a variable's value, or None where it is not set


class Views:
    def __init__(self, own: Variables, of_host: Callable[[str], Variables]) -> None:
        self._own, self._of_host = own, of_host

    def _results(self, loop: str) -> list[Wire]:
        return [result for result in (self._own(loop) or {}).get("results", ()) if not result.get("skipped")]

    def _from(self, hosts: Iterable[str], name: str) -> dict[str, Any]:
        found = {host: self._of_host(host)(name) for host in hosts}
        return {host: result for host, result in found.items() if result and not result.get("skipped")}

    def _from_play(self, name: str) -> dict[str, Any]:
        return self._from(self._own("ansible_play_hosts"), name)


class Preparation(Views):
    def callers(self) -> list[str]:
        """The hosts that may reach the engines."""
        return list(
            filter(None, dict.fromkeys([*self._own("spark_vllm_edge_hosts"), self._own("spark_vllm_probe_host")]))
        )

    def lookups(self) -> list[Wire]:
        """Each is made by the first host that needs it."""
        plans = reversed(self._from_play("__spark_vllm_plan").values())
        return list({lookup["key"]: lookup for plan in plans for lookup in plan["lookups"]}.values())

    def weights(self) -> dict[str, Wire]:
        return {found["item"]["key"]: found for found in self._results("__spark_vllm_found")}

    def nodes(self) -> list[str]:
        """The hosts of this play that share a model with others."""
        plans = self._from_play("__spark_vllm_plan")
        return [host for host, plan in plans.items() if any(model["nodes"] for model in plan["models"])]

    def fabrics(self) -> dict[str, Wire]:
        return self._from_play("__spark_vllm_fabric")

    def missing(self) -> Wire:
        if (plan := self._own("__spark_vllm_plan")) is None:
            raise SparkedgeError("The preflight finds what a release needs. Run again without skipping it.")
        return dict(plan["missing"])

    def models(self) -> dict[str, Wire]:
        return {model["name"]: model for model in self._own("__spark_vllm_plan")["models"]}

    def images(self) -> list[Wire]:
        return self._results("__spark_vllm_images")

    def versions(self) -> dict[str, str]:
        """The vLLM in each image that was not pinned yet."""
        images = self.images()
        pinned = {model["image"] for model in self.models().values()} if images else set()
        return {one["name"]: one["vllm_version"] for one in images if one["id"] and one["id"] not in pinned}

    def node_models(self) -> dict[str, list[Wire]]:
        return {host: self._of_host(host)("__spark_vllm_plan")["models"] for host in self.nodes()}

    def node_images(self) -> dict[str, list[Wire]]:
        return {host: self._of_host(host)("__spark_vllm_images")["results"] for host in self.nodes()}

    def benchmarks(self) -> Wire:
        results = self._from_play("__spark_vllm_bench").values()
        return {"format": 1, "models": [model for result in results for model in result["models"]]}
