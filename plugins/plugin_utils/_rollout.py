"""The views of one change across all hosts. `Change` gives its steps, and the plays take them in turn."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.model.change import Change, Switch
from ..module_utils._shared.model.fleet import Replica, Spark
from ..module_utils._shared.model.history import History, Record
from ..module_utils._shared.model.wire import Wire
from ._survey import Survey

NOBODY = "!all"  # as a play's hosts


class Rollout(Survey):
    def planned_backends(self) -> list[Wire]:
        """It also refuses a change that cannot be made safely."""
        found, planned = self._found(), {}
        for host, routes in self._from_play("__spark_vllm_routes").items():
            models = self._of_host(host)("__spark_vllm_plan")["replicas"]
            planned[host] = Spark(routes["results"][0]["address"], models=list(map(Replica.from_wire, models)))
        change = Change(found, found.with_sparks(planned))
        change.new.check_tasks()
        change.expansion()
        return [route.to_wire() for route in change.new.routes()]

    def disabled_models(self) -> list[str]:
        """A key may name them, though nothing serves them."""
        settings = self._from(self._own("spark_vllm_hosts"), "__spark_vllm_settings").values()
        entries = [entry for one in settings for entry in one.get("entries", ()) if not entry["enabled"]]
        entries += [
            model for spark in self.peers().values() for model in spark.get("models", ()) if not model["enabled"]
        ]
        return [name for entry in entries for name in (entry["name"], *entry["served_names"], *entry["adapters"])]

    def replicated(self) -> list[str]:
        """This host's models that another Spark will serve too."""
        plans, own = self._from_play("__spark_vllm_plan"), self._own("inventory_hostname")
        planned = {host: Spark.from_wire({"models": plan["replicas"]}) for host, plan in plans.items()}
        sparks = {**self._found().sparks, **planned}
        return [name for name in sparks[own].serving if sum(name in spark.serving for spark in sparks.values()) > 1]

    def expanding_edges(self) -> list[str]:
        """With a Spark that does not answer, an edge keeps the routes that it has."""
        is_needed = self._is_change() and not self.silent_hosts() and not self._own("ansible_check_mode")
        return (self._edges_in_run() if is_needed and self._found().routes() else []) or [NOBODY]

    def expansion(self) -> list[Wire]:
        return [route.to_wire() for route in self._change().expansion()]

    def other_keys(self) -> list[str]:
        """Beside the first that was found."""
        return list(dict.fromkeys([*self.found_keys(), str(self._chosen_key()).strip()]))[1:]

    def announcement(self) -> str:
        gaps = ", ".join(self._change().gaps())
        return f"Clients get 503 for {gaps} until an engine serves again." if gaps else "No name has a gap."

    def switching_sparks(self) -> list[str]:
        """Where nothing changes, an edge's own proof will do."""
        staged = self._staged()
        is_idle = staged and self._edges_in_run() and not (self._is_change() or self._has_new_history())
        if not staged or is_idle or self.failed_hosts():
            return [NOBODY]
        return [step.host for step in self._change().steps() if isinstance(step, Switch) and step.host in staged]

    def history(self) -> Wire:
        return self._history().to_wire()

    def failed_hosts(self) -> list[str]:
        hosts = dict.fromkeys([*self._own("spark_vllm_hosts"), *self._own("spark_vllm_edge_hosts")])
        return [host for host in hosts if self._of_host(host)("__sparkedge_failure")]

    def has_succeeded(self) -> bool:
        return bool(self._staged()) and not self.failed_hosts()

    def publishing_hosts(self) -> list[str]:
        """With no edge, each Spark says how to reach it."""
        hosts = self._own("spark_vllm_edge_hosts") or self._own("spark_vllm_hosts")
        return list(hosts) if hosts and not self.failed_hosts() else [NOBODY]

    def surveying_hosts(self) -> list[str]:
        return [NOBODY] if self._surveyor() else self.publishing_hosts()

    def publication(self) -> Wire:
        """What the edge is to serve: the staged deployment, or else the one that was found."""
        is_staged = self._staged() and not self._own("__sparkedge_undoes")
        deployment = self._change().new if is_staged else self._found()
        for host in (host for host, spark in deployment.sparks.items() if spark.models and not spark.address):
            raise SparkedgeError(f"/etc/sparkedge/engines.json on {host} is damaged. Run site.yml on that host.")
        key, *others = [self._chosen_key()] if is_staged else self.found_keys() or [""]
        routes = [route.to_wire() for route in deployment.routes()]
        return {"backends": routes, "key": key, "other_keys": others, "id": Record(deployment.parts).id}

    def last_hosts(self) -> list[str]:
        """Those that end a run. The Sparks stand in the order in which they would go back."""
        sparks = self._change().reversed().order() if self.failed_hosts() and self._staged() else []
        surveyors = self._from(self._own("spark_vllm_hosts"), "__spark_vllm_survey")
        return list(
            dict.fromkeys([*(host for host in sparks if host in surveyors), *surveyors, *self._edges_in_run()])
        ) or [NOBODY]

    def undo(self) -> Wire:
        """What this host does after a failure. A Spark whose own switch failed has gone back by itself."""
        host = self._own("inventory_hostname")
        failures = {one: self._of_host(one)("__sparkedge_failure") for one in self.failed_hosts()}
        has_begun = self._is_change() and bool(self._found().routes()) and not self._own("ansible_check_mode")
        has_switched = has_begun and "expand" not in failures.values()
        is_expanded = has_begun and host in self.expanding_edges() and failures.get(host) != "expand"
        needs_switch = self._staged().get(host, {}).get("needs_switch") and failures.get(host) != "switch"
        return {
            "expands": is_expanded and "publish" in failures.values(),
            # A hand-made engine that has made way cannot be brought back.
            "switches": bool(has_switched and needs_switch and not self._own("__spark_vllm_plan")["takes_over"]),
            "publishes": is_expanded,
            "parts": self._found().parts if has_begun else {},
        }

    def ending(self) -> Wire:
        """What this host shows last, and why the run fails there, if it does."""
        host, failed, silent = self._own("inventory_hostname"), self.failed_hosts(), self.silent_hosts()
        has_published = bool(self._own("__sparkedge_published")) and not failed
        text, error, endpoint, rollback = [], "", {}, {}
        if host in failed:
            error = f"The run failed on {host}, for the reason above. {self._aftermath()}".strip()
        elif silent and has_published and host in self._own("spark_vllm_edge_hosts"):
            error = (
                f"{', '.join(silent)} did not answer, so the edge keeps the engines that it had. Its other settings "
                "are applied, client keys included. Bring that host back, or take it out of the inventory."
            )
        if self._rolls_back() and host in self._staged() and not failed:
            rollback = {host: self._staged()[host]["releases"]}
            text += [self.rollback_summary()] if host == self._surveyor() else []
        if has_published:
            summary = self._own("edge_nginx_summary")
            endpoint = {host: summary} if summary else {}
            text += filter(None, [self.endpoint(), self._found().pause_notice()])
        return {"text": "\n".join(text), "error": error, "endpoint": endpoint, "rollback": rollback}

    def rollback_summary(self) -> str:
        serves = f"Deployment {self._history().deployments[0].id} serves."
        found = self._found()
        if self._change().new.parts != found.parts or found.history.deployments[0].is_returning:
            return serves
        return f"{serves} The last change had been undone already. To go further back, run this again."

    def endpoint(self) -> str:
        """How to reach the models: through this edge, or with none, on this Spark."""
        if summary := self._own("edge_nginx_summary"):
            lines = [f"URL:    {summary['url']}", f"Models: {', '.join(summary['models'])}"]
            return "\n".join(
                [*lines, f"Key:    {summary['key_location']}", f"Try it: {summary['curl']}", *summary["notes"]]
            )
        host = self._own("inventory_hostname")
        report = self._own("__spark_vllm_switch") or self.peers().get(host, {})
        models = [model for model in report.get("models", ()) if not model["rank"]]
        return "\n".join(
            [
                f"There is no group `edge`, so only {host} itself and spark_vllm_allowed_networks reach its models.",
                *(f"{model['name']}: http://127.0.0.1:{model['port']}/v1, until its next change" for model in models),
                f"Key: in /etc/sparkedge/.env on {host}",
                f"For one lasting address with TLS, put {host} in a group `edge` too, and set edge_nginx_tls: local.",
            ]
        )

    def _aftermath(self) -> str:
        """From the survey that follows the way back."""
        found, old = self._found(), Record(self._own("__sparkedge_undo")["parts"])
        if not old.parts:
            return ""
        if others := [*found.silent, *old.differs_on(found.parts)]:
            return f"{', '.join(others)} may not be back on deployment {old.id}. See status.yml, and run rollback.yml."
        return f"Every Spark is back on deployment {old.id}."

    def _chosen_key(self) -> object:
        return self._of_host(self._surveyor())("__spark_vllm_key")

    def _staged(self) -> dict[str, Wire]:
        return self._from(self._own("spark_vllm_hosts"), "__spark_vllm_staged")

    def _is_change(self) -> bool:
        return any(result["needs_switch"] or result["changed"] for result in self._staged().values())

    def _change(self) -> Change:
        found, staged = self._found(), self._staged()
        sparks = {
            host: replace(
                found.sparks.get(host, Spark()),
                address=one["address"],
                models=list(map(Replica.from_wire, one["models"])),
            )
            for host, one in staged.items()
        }
        # A Spark whose settings were damaged has forgotten its address.
        lost = {host: one for host, one in found.sparks.items() if host in staged and not one.address}
        old = found.with_sparks({host: replace(one, address=sparks[host].address) for host, one in lost.items()})
        return Change(old, found.with_sparks(sparks), {host: one["interrupted"] for host, one in staged.items()})

    def _history(self) -> History:
        found = self._found()
        return found.history.begin(
            found.parts, self._change().new.parts, self._rolls_back(), bool(self.found_key() and self.other_keys())
        )

    def _has_new_history(self) -> bool:
        history, found = self._history(), self._found()
        return any(found.sparks[host].history != history for host in self._staged())
