"""The order of a change, written once. Ansible and the simulation both take their steps from here."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace

from ...module_utils._shared.model.fleet import Deployment
from ...module_utils._shared.model.history import Record
from .ending import Ending
from .outset import Outset
from .steps import Contract, Expand, Look, Prove, Results, Retire, Step, StepFailed, Switch, SwitchBack

Course = Generator[Step, Results, Ending]


def rollout(outset: Outset) -> Course:
    """Each `yield` gives the results of the step's hosts, or raises StepFailed. The endpoint serves throughout."""
    outset.check_addresses()
    switched: Results = {}
    try:
        yield expansion(outset, outset.expanding_edges)
        for host in outset.switching_sparks:
            switched |= yield Switch([host], outset.history)
            yield Prove([] if outset.is_dry else [host])
        served = yield Contract.to(outset.edges, outset.change.new, outset.final_keys)
    except StepFailed as failure:
        return (yield from way_back(outset, failure))
    retirements = outset.memory.retirements(served)
    retired = yield from attempt(Retire(list(retirements), retirements))
    return Ending(switched=switched, served=served, retired=list(retired))


def way_back(outset: Outset, failure: StepFailed) -> Course:
    """The same steps, from the new deployment to the old."""
    step, ending = failure.step, Ending(failed=failure.hosts)
    if not outset.can_go_back:
        return ending
    edges = [edge for edge in outset.expanding_edges if not isinstance(step, Expand) or edge in failure.results]
    if isinstance(step, Contract):
        ready = yield from attempt(replace(expansion(outset, edges), notice=""))
        if unready := [edge for edge in edges if edge not in ready]:
            # Such an edge may have dropped the old routes and the old key already.
            return replace(ending, aftermath=_staying(unready, outset.change.new))
    stuck: list[str] = []
    for host in () if isinstance(step, Expand) else outset.returning_sparks:
        if isinstance(step, Switch) and host in step.hosts and host not in failure.lost:
            continue  # It has gone back by itself. One that was lost meanwhile has gone on.
        if outset.change.needs_to_stay(host, stuck) or not (yield from attempt(SwitchBack([host]))):
            stuck.append(host)
    reports = yield from attempt(Look(outset.found.hosts))
    now = Deployment.from_wire({host: reports.get(host, {}) for host in outset.found.hosts})
    old = Record(outset.found.parts)
    if not set(stuck) & set(old.differs_on(now.parts)):  # For Sparks on both deployments, the expansion is right.
        yield from attempt(Contract.to(edges, now, now.key_digests or outset.found.key_digests, undoes=True))
    return replace(ending, aftermath=_aftermath(old, now))


def expansion(outset: Outset, edges: list[str]) -> Expand:
    if not edges:
        return Expand([], [], [])
    if not outset.found.routes():  # An edge may still have routes from before the Sparks were rebuilt.
        return Expand(edges, outset.change.new.routes(), outset.all_keys, needs_a_site=True)
    gaps = ", ".join(outset.change.gaps())
    notice = f"Clients get 503 for {gaps} until an engine serves again." if gaps else "No name has a gap."
    return Expand(edges, outset.change.expansion(), outset.all_keys, notice)


def attempt(step: Step) -> Generator[Step, Results, Results]:
    """The results of the hosts on which it worked."""
    try:
        return (yield step)
    except StepFailed as failure:
        return failure.results


def _staying(unready: list[str], new: Deployment) -> str:
    return (
        f"{', '.join(unready)} could not be readied for the way back, so the Sparks stay on deployment "
        f"{Record(new.parts).id}. Run site.yml to finish the change, or rollback.yml to undo it."
    )


def _aftermath(old: Record, now: Deployment) -> str:
    if others := [*now.silent, *old.differs_on(now.parts)]:
        return f"{', '.join(others)} may not be back on deployment {old.id}. See status.yml, and run rollback.yml."
    return f"Every Spark is back on deployment {old.id}."
