"""How a rollout ended, and what each host then has to say."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ...module_utils._shared.model.wire import Wire
from .outset import Outset
from .steps import Results


@dataclass(frozen=True)
class Ending:
    switched: Results = field(default_factory=dict)
    served: Results = field(default_factory=dict)
    retired: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    aftermath: str = ""

    def errors(self, outset: Outset) -> dict[str, str]:
        """By host, why the run fails there."""
        silent = ", ".join(outset.found.silent)
        kept = (
            f"{silent} did not answer, so the edge keeps the engines that it had. Its other settings are applied, "
            "client keys included. Bring that host back, or take it out of the inventory."
        )
        failed = {host: f"The run failed on {host}, for the reason above. {self.aftermath}" for host in self.failed}
        return {**dict.fromkeys(self.served if silent else (), kept), **failed}


def through_an_edge(summary: Wire) -> list[str]:
    lines = [f"URL:    {summary['url']}", f"Models: {', '.join(summary['models'])}"]
    lines += [f"Page:   {summary['page']}"] if summary.get("page") else []
    return [*lines, f"Key:    {summary['key_location']}", f"Try it: {summary['curl']}", *summary["notes"]]


def without_an_edge(host: str, models: Iterable[Wire]) -> list[str]:
    leading = [model for model in models if not model["rank"]]
    return [
        f"There is no group `edge`, so only {host} itself and spark_vllm_allowed_networks reach its models.",
        *(f"{model['name']}: http://127.0.0.1:{model['port']}/v1, until its next change" for model in leading),
        f"Key: in /etc/sparkedge/.env on {host}",
        f"For one lasting address with TLS, put {host} in a group `edge` too, and set edge_nginx_tls: local.",
    ]


def after_a_rollback(outset: Outset) -> str:
    serves, found = f"Deployment {outset.history.deployments[0].id} serves.", outset.found
    if outset.change.new.parts != found.parts or found.history.deployments[0].is_returning:
        return serves
    return f"{serves} The last change had been undone already. To go further back, run this again."
