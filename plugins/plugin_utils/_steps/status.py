"""One screen for all hosts: each one's findings, and what is wrong between them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from ...module_utils._shared.errors import SparkedgeError
from ...module_utils._shared.model.fleet import Deployment
from ...module_utils._shared.model.history import Record
from ...module_utils._shared.model.wire import Wire
from .._output import show, stats
from .._rollout.memory import EdgeMemory
from .._run import FOUND, RESULT
from .._task import Task


def sum_up(task: Task) -> Wire:
    sparks, edges, groups = task.results("spark_vllm_status"), task.results("edge_nginx_status"), task["groups"]
    findings = {f"spark {host}": one for host, one in sparks.items()}
    findings |= {f"edge {host}": one for host, one in edges.items()}
    lines = [line for title, found in findings.items() for line in (title, *(f"  {one}" for one in found["lines"]))]
    down = ", ".join(title for title, found in findings.items() if not found["serving"])
    problems = [f"{title}: {one}" for title, found in findings.items() for one in found.get("problems", ())]
    reports = {host: one for host, one in task.results(FOUND, list(sparks)).items() if "models" in one}
    deployment = Deployment.from_wire(reports)
    # With a Spark missing from the picture, nothing can be said of the whole.
    if set(reports) == set(groups["spark"]):
        between = [*deployment.problems(), *_stale_routes(deployment, edges)]
        lines += between or [f"deployment {Record(deployment.parts).id}, on every host"]
        problems += between
    apart = [*_disagreements(edges), *_former_edges(EdgeMemory(deployment, groups.get("edge", []), groups["all"]))]
    show("\n".join(lines + apart))
    error = " ".join([f"Not serving: {down}."] * bool(down) + problems + apart)
    return {
        "error": error,
        "verdict": deployment.pause_notice() or "Every host serves.",
        **stats(sparkedge_status=findings),
    }


def judge(task: Task) -> Wire:
    """A task of its own, since AWX keeps nothing of one that fails."""
    if task[RESULT]["error"]:
        raise SparkedgeError(task[RESULT]["error"])
    show(task[RESULT]["verdict"])
    return {}


def _former_edges(memory: EdgeMemory) -> Iterator[str]:
    sites = [host for host, spark in memory.found.sparks.items() if spark.edges.has_site]
    for host in sorted({*memory.remembered, *sites} - set(memory.edges)) if memory.edges else ():
        yield (
            f"{host} has left the group `edge`, and may still have its site. Run site.yml with no --limit. "
            "If that host is gone for good, take it out of the inventory first."
        )


def _disagreements(edges: Mapping[str, Wire]) -> Iterator[str]:
    keys = {host: edge["keys"] for host, edge in edges.items() if edge.get("keys")}
    if len(set(keys.values())) > 1:
        yield f"The edges {', '.join(keys)} disagree on the clients' keys, so a revoked one may work. Run keys.yml."
    for (host, edge), (other, twin) in combinations(edges.items(), 2):
        if edge.get("url") == twin.get("url") and "" != edge.get("authority", "") != twin.get("authority", "") != "":
            yield (
                f"{host} and {other} serve one name with different authorities. To give both that of {host}, run "
                f"site.yml with -e edge_nginx_replace_authority={twin['authority']}"
            )


def _stale_routes(deployment: Deployment, edges: Mapping[str, Wire]) -> Iterator[str]:
    served = _by_name(route.to_wire() for route in deployment.routes())
    for host, edge in edges.items():
        routed = _by_name(edge["backends"]) if "backends" in edge else served
        if names := [name for name in {**served, **routed} if served.get(name) != routed.get(name)]:
            yield f"The routes of {host} for {', '.join(names)} are not what the Sparks serve. Run site.yml."


def _by_name(backends: Iterable[Wire]) -> dict[str, tuple[str, set[str]]]:
    return {
        name: (one["name"], {*one["servers"], *one.get("wake_servers", ())})
        for one in backends
        for name in (*one.get("served_names", ()), *one.get("adapters", ()))
    }
