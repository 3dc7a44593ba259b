"""The views of the Sparks as a run found them: their deployment, their keys and their lock."""

from __future__ import annotations

from dataclasses import fields

from ..module_utils._shared.coerce import suggest
from ..module_utils._shared.errors import SparkedgeError
from ..module_utils._shared.model.fleet import Deployment, Spark
from ..module_utils._shared.model.wire import Wire
from ._run import Views
from ._runs import describe

_REPORT = [field.name for field in fields(Spark)]


class Survey(Views):
    def peers(self) -> dict[str, Wire]:
        """What each Spark serves, without its key. One that did not answer has nothing."""
        return {one["item"]: {key: one[key] for key in _REPORT if key in one} for one in self._survey()}

    def silent_hosts(self) -> list[str]:
        return self._found().silent

    def found_backends(self) -> list[Wire]:
        planned = self._own("spark_vllm_planned_backends")
        # In check mode no Spark has switched, so the plan says what they would serve.
        if planned is not None and self._own("ansible_check_mode"):
            return list(planned)
        return [route.to_wire() for route in self._found().routes()]

    def left_out(self) -> list[str]:
        sparks = [host for host in self._own("spark_vllm_hosts") if host not in self._own("ansible_play_hosts_all")]
        return [*sparks, *(host for host in self._own("spark_vllm_edge_hosts") if host not in self._edges_in_run())]

    def found_keys(self) -> list[str]:
        """Every key that an engine has, or would be started with."""
        stored = [one.get("key") for one in self._survey()]
        running = [key for one in self._survey() for key in one.get("running_keys", ())]
        return list(dict.fromkeys(filter(None, [*stored, *running])))

    def found_key(self) -> str:
        return next(iter(self.found_keys()), "")

    def own_found_key(self) -> str:
        return next(str(one.get("key")) for one in self._survey() if one["item"] == self._own("inventory_hostname"))

    def key(self) -> object:
        """The one that all Sparks are to have. A rollback keeps the one that they have."""
        given = None if self._rolls_back() and self.found_key() else self._given_key()
        # With no Spark answering there is none, and the next task says why they do not.
        return given or self.found_key() or next(filter(None, (one.get("unused_key") for one in self._survey())), "")

    def key_is_new(self) -> bool:
        return not (self._given_key() or self.found_key())

    def lock_holder(self) -> str:
        return next((describe(one["locked_by"]) for one in self._survey() if one.get("locked_by")), "")

    def locked_hosts(self) -> list[str]:
        return [] if self._own("ansible_check_mode") else list(self._found().sparks)

    def dead_runs(self) -> list[str]:
        """A run that works on one Spark lets its lock on the others lapse, so it is dead only if all have."""
        watched = self._results("__spark_vllm_watched")
        return [] if any(one.get("is_alive") for one in watched) else [one.get("locked_by", "") for one in watched]

    def chosen_model(self) -> str:
        """The one model to pause or resume, if one is named."""
        model = str(self._own("spark_vllm_pause_model") or "").strip()
        deployed = {one.name for spark in self._found().sparks.values() for one in spark.models}
        if model and model not in deployed:
            raise SparkedgeError(f"No model '{model}' is deployed.{suggest(model, deployed)}")
        return model

    def return_to(self) -> list[str] | None:
        """In a rollback, the releases for this Spark."""
        if not self._rolls_back():
            return None
        found, host = self._found(), self._own("inventory_hostname")
        if model := self._own("spark_vllm_rollback_model"):
            return _with_earlier(found, host, model)
        spark, releases = found.sparks[host], found.history.way_back(found.parts).get(host, [])
        # Its own order, whose first model is the edge's default.
        order = [*spark.last_good, *(one.release for one in spark.models)]
        return sorted(releases, key=lambda release: order.index(release) if release in order else len(order))

    def _rolls_back(self) -> bool:
        return bool(self._own("__sparkedge_rolls_back"))

    def _given_key(self) -> object:
        key = self._own("spark_vllm_api_key")
        return key if key and str(key).strip() else None

    def _edges_in_run(self) -> list[str]:
        run, skipped = set(self._own("ansible_run_tags")), set(self._own("ansible_skip_tags"))
        has_tag = run & {"all", "edge_nginx"} and "edge_nginx" not in skipped
        return [
            host
            for host in self._own("spark_vllm_edge_hosts")
            if has_tag and host in self._own("__spark_vllm_in_limit")
        ]

    def _found(self) -> Deployment:
        return Deployment.from_wire(self.peers())

    def _survey(self) -> list[Wire]:
        """This host's own, or on an edge that has made none, the one that began the run."""
        survey = self._own("__spark_vllm_survey")
        if not survey and (surveyor := self._surveyor()):
            survey = self._of_host(surveyor)("__spark_vllm_survey")
        return list((survey or {}).get("results", ()))

    def _surveyor(self) -> str:
        hosts = dict.fromkeys([*self._own("spark_vllm_hosts"), *(self._own("spark_vllm_edge_hosts") or ())])
        return str(next((host for host in hosts if self._of_host(host)("__spark_vllm_survey")), ""))


def _with_earlier(found: Deployment, host: str, model: str) -> list[str]:
    deployed = {one.name for spark in found.sparks.values() for one in spark.models}
    if model not in deployed:
        raise SparkedgeError(f"No model '{model}' is deployed.{suggest(model, deployed)}")
    if not found.history.is_whole(found.parts) and len(found.sparks) > 1:
        raise SparkedgeError("The Sparks run different deployments. Run rollback.yml with no model named, or site.yml.")
    spark = found.sparks[host]
    # A Spark that was rebuilt remembers none, and follows the others.
    earlier = next((one.earlier[model] for one in (spark, *found.sparks.values()) if model in one.earlier), "")
    if not earlier:
        raise SparkedgeError(f"{model} has no earlier release to return to.")
    return [earlier if one.name == model else one.release for one in spark.models]
