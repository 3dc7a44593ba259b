"""The views that plan.yml needs. It works with a Spark, with an inventory alone, and with neither."""

from __future__ import annotations

from dataclasses import asdict

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._shared.budget.geometry import unmeasured, with_geometry
from ..module_utils._shared.budget.pool import Pool
from ..module_utils._shared.budget.report import wrap
from ..module_utils._shared.model.entry import Entry
from ..module_utils._shared.model.wire import Wire
from ._run import Views
from ._settings.profile_verdicts import survey
from ._settings.profiles import load_profiles

GB10_TOTAL_GIB = 121.7


class Plan(Views):
    def assumed_gib(self) -> object:
        """The memory to plan for with no host, or nothing where the host is to be asked."""
        host = self._own("inventory_hostname")
        is_example = str(self._of_host(host)("ansible_host") or host).endswith(".invalid")
        return self._own("spark_vllm_plan_memory_gib") or (GB10_TOTAL_GIB if is_example or not self._has_host() else "")

    def to_plan(self) -> list[Wire]:
        return [] if self._lists_profiles() else list(self._own("__spark_vllm_settings")["entries"])

    def unmeasured(self) -> list[Wire]:
        """The models, drafts and adapters whose geometry and size no release and no profile gives."""
        entries = [Entry.from_wire(model["entry"]) for model in self._foreseen()["models"] if not model["resolved"]]
        sources = {source.key: source for entry in entries for source in unmeasured(entry)}
        return [{"key": key, **asdict(source)} for key, source in sources.items()]

    def to_forecast(self) -> list[Wire]:
        found = {result["item"]["key"]: result for result in self._results("__spark_vllm_geometry")}

        def completed(model: Wire) -> Wire:
            shown = {key: model[key] for key in ("measured", "start_seconds", "vllm_version") if key in model}
            return model if model["resolved"] else {**with_geometry(Entry.from_wire(model["entry"]), found), **shown}

        return [completed(model) for model in self._foreseen()["models"]]

    def running(self) -> list[Wire]:
        return list(self._foreseen()["running"])

    def vram_gib(self) -> object:
        return self._foreseen()["vram_gib"] or ""

    def plan(self) -> Wire:
        budget, profiles = self._own("__spark_vllm_budget"), load_profiles(self._own("spark_vllm_profile_dirs"))
        if self._lists_profiles():
            return survey(profiles, Pool(**budget["pool"]), len(self._own("spark_vllm_hosts")))
        notes = list(self._foreseen()["notes"])
        for entry in (Entry.from_wire(model["entry"]) for model in self._foreseen()["models"]):
            risk = profiles.get(entry.profile or "", {}).get("risk")
            notes += [f"{entry.name} runs without: {', '.join(entry.dropped)}."] if entry.dropped else []
            notes += [f"{entry.name}: {risk}"] if risk else []
        return {
            **{key: budget[key] for key in ("verdict", "reasons", "host_left_gib", "models")},
            "report": "\n\n".join([budget["report"], *map(wrap, notes)]),
        }

    def _foreseen(self) -> Wire:
        """What the Spark said. With none to ask, the entries on an idle host."""
        if not self.assumed_gib():
            return dict(self._own("__spark_vllm_foreseen"))
        entries = [entry for entry in map(Entry.from_wire, self.to_plan()) if entry.enabled]
        own = [entry for entry in entries if not self._has_host() or entry.runs_on(self._own("inventory_hostname"))]
        models = [{"entry": entry.to_wire(), "resolved": False} for entry in own]
        return {"models": models, "running": [], "vram_gib": None, "notes": []}

    def _has_host(self) -> bool:
        return self._own("inventory_hostname") in self._own("groups")["all"]

    def _lists_profiles(self) -> bool:
        return boolean(self._own("spark_vllm_plan_profiles")) or "entries" not in self._own("__spark_vllm_settings")
