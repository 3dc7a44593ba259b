"""What the steps of one run have found on all hosts, joined for the next step. Each public method is one view."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._errors import SparkedgeError
from ..module_utils._model.fleet import Deployment
from ..module_utils._model.wire import Wire

Variables = Callable[[str], Any]  # a variable's value, or None where it is not set
_REPORT = ("address", "addresses", "models", "pins", "rejected", "key_digest")


class Run:
    def __init__(self, own: Variables, of_host: Callable[[str], Variables]) -> None:
        self._own, self._of_host = own, of_host

    def peers(self) -> dict[str, Wire]:
        """What each Spark serves, without its key. One that did not answer has nothing."""
        return {one["item"]: {key: one[key] for key in _REPORT if key in one} for one in self._survey()}

    def silent_hosts(self) -> list[str]:
        return Deployment.from_wire(self.peers()).silent

    def found_key(self) -> str:
        return next((one["key"] for one in self._survey() if one.get("key")), "")

    def left_out(self) -> list[str]:
        sparks = [host for host in self._own("spark_vllm_hosts") if host not in self._own("ansible_play_hosts_all")]
        edges = [host for host in self._own("spark_vllm_edge_hosts") if host not in self._own("__spark_vllm_in_limit")]
        return [*sparks, *edges]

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

    def offers(self) -> dict[str, str]:
        """Where each model's weights can be copied from."""
        return {offer["item"]: offer["endpoint"] for offer in self._results("__spark_vllm_offers")}

    def backends(self) -> list[Wire]:
        planned = self._own("spark_vllm_planned_backends")
        # In check mode no Spark has switched, so the plan says what they would serve.
        return planned if planned is not None and self._own("ansible_check_mode") else _backends(self.peers())

    def planned_backends(self) -> list[Wire]:
        reports = self.peers()
        for host, routes in self._from_play("__spark_vllm_routes").items():
            models = self._of_host(host)("__spark_vllm_plan")["models"]
            reports[host] = {"address": routes["results"][0]["address"], "models": models}
        return _backends(reports)

    def replicated(self) -> list[str]:
        """This host's models that another Spark will serve too."""
        reports = {**self.peers(), **self._from_play("__spark_vllm_plan")}
        others = (report for host, report in reports.items() if host != self._own("inventory_hostname"))
        served = {model["name"] for report in others for model in report.get("models", ()) if not model["rank"]}
        return [name for name in self.models() if name in served]

    def benchmarks(self) -> Wire:
        results = self._from_play("__spark_vllm_bench").values()
        return {"format": 1, "models": [model for result in results for model in result["models"]]}

    def status(self) -> Wire:
        findings = {
            f"{group} {host}": finding
            for group, fact in (("spark", "spark_vllm_status"), ("edge", "edge_nginx_status"))
            for host, finding in self._from_play(fact).items()
        }
        lines = [line for title, found in findings.items() for line in (title, *(f"  {one}" for one in found["lines"]))]
        down = ", ".join(title for title, found in findings.items() if not found["serving"])
        problems = [f"{title}: {one}" for title, found in findings.items() for one in found.get("problems", ())]
        error = " ".join([f"Not serving: {down}."] * bool(down) + problems)
        return {"findings": findings, "text": "\n".join(lines), "error": error}

    def endpoint(self) -> str:
        """How to reach the models: through this edge, or with none, on this Spark."""
        if summary := self._own("edge_nginx_summary"):
            lines = [f"URL:    {summary['url']}", f"Models: {', '.join(summary['models'])}"]
            return "\n".join(
                [*lines, f"Key:    {summary['key_location']}", f"Try it: {summary['curl']}", *summary["notes"]]
            )
        host = self._own("inventory_hostname")
        models = [model for model in self.peers().get(host, {}).get("models", ()) if not model["rank"]]
        return "\n".join(
            [
                f"There is no group `edge`, so only {host} itself and spark_vllm_allowed_networks reach its models.",
                *(f"{model['name']}: http://127.0.0.1:{model['port']}/v1, until its next change" for model in models),
                f"Key: in /etc/sparkedge/.env on {host}",
                f"For one lasting address with TLS, put {host} in a group `edge` too, and set edge_nginx_tls: local.",
            ]
        )

    def _survey(self) -> list[Wire]:
        return self._results("__spark_vllm_survey")

    def _results(self, loop: str) -> list[Wire]:
        return [result for result in (self._own(loop) or {}).get("results", ()) if not result.get("skipped")]

    def _from_play(self, name: str) -> dict[str, Any]:
        found = {host: self._of_host(host)(name) for host in self._own("ansible_play_hosts")}
        return {host: result for host, result in found.items() if result and not result.get("skipped")}


def _backends(reports: Mapping[str, Wire]) -> list[Wire]:
    return [vars(backend) for backend in Deployment.from_wire(reports).backends()]
