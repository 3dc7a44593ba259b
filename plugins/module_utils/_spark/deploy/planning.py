"""From an entry to a planned model: what stays pinned, what must be fetched, and whether its release can stay."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..._shared.model.entry import Entry
from ..._shared.model.fleet import Deployment
from ..._shared.model.parts import Pin, own_source, sources_of
from ..._shared.model.planned import Peer, PlannedModel, Weights
from ..._shared.model.wire import Wire
from ..agent.release import Release
from ..host.group import Node
from ..image.images import find_image
from ..weights.presence import lacking
from ..weights.selection import is_weights
from .compose import EXTRA_FILES, is_intact, snapshot_of, suits_host
from .groups import check_group
from .options import Host
from .pinning import check_references, pin_parts


@dataclass(frozen=True)
class Planner:
    host: Host
    deployment: Deployment
    looked_up: dict[str, Weights]  # by `lookup_key`

    def lookup_key(self, entry: Entry) -> str:
        """A repository is looked up once for all hosts, and a folder on each."""
        return f"{self.host.name}:{entry.source}" if entry.path else entry.source

    def plan(self, entry: Entry, port: int, deployed: Release | None, update: bool) -> PlannedModel:
        """Of how a model serves, only its first name, which an engine puts in its answers, can restart it."""
        names = entry.served_names
        if not (deployed and deployed.answers_to(names) and deployed.entry.served_names[0] == names[0]):
            return self._plan(entry, port, deployed, update)
        model = self._plan(replace(entry, **deployed.entry.service), port, deployed, update)
        model = replace(model, entry=replace(model.entry, **entry.service))
        # Nothing is fetched for a disabled model.
        return model if entry.enabled else replace(model, kept_release=deployed.id, needs_files=False)

    def _plan(self, entry: Entry, port: int, deployed: Release | None, update: bool) -> PlannedModel:
        nodes = self.deployment.ranked(entry)
        rank = nodes.index(self.host.name) if nodes else 0
        is_same = deployed and (deployed.entry.image, deployed.entry.mods) == (entry.image, entry.mods)
        has_image = deployed and is_same and not update and find_image(deployed.image.id)
        leaders = self.deployment.leader(entry).addresses
        weights, lookups = self._pins(entry, deployed, update)
        if deployed and entry.is_task_open and deployed.entry.fingerprint == entry.fingerprint:
            entry = entry.with_task(deployed.task)  # It has passed the gate as that.
        elif weights:
            entry = weights.settle_task(entry)
        model = PlannedModel(
            entry,
            port,
            nodes,
            rank,
            image=deployed.image.id if deployed and has_image else entry.image,
            update_image=update,
            weights=weights,
            lookups=lookups,
            peer=Peer(nodes[0], leaders[0].partition("/")[0]) if rank and leaders else None,
        )
        fabrics = self.host.fabrics
        if model.weights is None or (nodes and not fabrics):  # The role looks them up, and asks again.
            return model
        if nodes:
            check_group(model, [Node(node, fabrics[node]) for node in nodes if node in fabrics], self.host.allow_tcp)
        kept = deployed.id if deployed and has_image and self._can_keep(deployed, model) else ""
        if not kept:
            check_references(entry, model.weights, self.host.cache_dir)
        return replace(model, needs_files=not self._has_files(entry, model.weights), kept_release=kept)

    def _pins(self, entry: Entry, deployed: Release | None, update: bool) -> tuple[Weights | None, list[Wire]]:
        """Those of the model and all its parts, or else what has to be looked up."""
        own = self.looked_up.get(self.lookup_key(entry)) or (None if update else self._pin(entry, deployed))
        if not (entry.repo or entry.path):  # They are in the image.
            own = Weights(None, {}, 0.0)
        earlier = [] if update else [*self.deployment.pins.values(), *([deployed.weights] if deployed else [])]
        known: dict[str, Pin | Weights] = {key: pin for one in earlier for key, pin in one.parts.items()}
        # A draft may be another entry's model, which a look-up would move to a newer commit.
        known.update({} if update else {key: pin for key, pin in self.deployment.pins.items() if key not in known})
        sources = sources_of(entry)
        if deployed and not update and deployed.entry.fingerprint == entry.fingerprint:
            # 0.1.0 pinned no parts. Its engine has found them where their owner put them, and may go on.
            sources = [source for source in sources if source.key in deployed.weights.parts]
        parts = pin_parts(sources, {**self.looked_up, **known}, self.host.cache_dir)
        wanted = {source.key: source for source in sources if source.key not in parts}
        if own is None:
            wanted[self.lookup_key(entry)] = own_source(entry)
        if own is None or wanted:
            return None, [{"key": key, "host": self.host.name, **asdict(source)} for key, source in wanted.items()]
        files = own.files or (self._small_files(entry, own) if entry.kind.is_native else [])
        return replace(own, files=files, parts=parts), []

    def _small_files(self, entry: Entry, weights: Weights) -> list[str]:
        """For a pin that 0.1.0 made."""
        snapshot = Path(snapshot_of(entry, weights, self.host.cache_dir))
        names = (path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*") if path.is_file())
        return sorted(name for name in names if not is_weights(name))

    def _pin(self, entry: Entry, deployed: Release | None) -> Weights | None:
        if entry.path:
            return None
        is_own = deployed and deployed.entry.source == entry.source
        return deployed.weights if deployed and is_own else self.deployment.pins.get(entry.source)

    def _can_keep(self, release: Release, model: PlannedModel) -> bool:
        """It may, even where a newer collection would write its compose file differently."""
        fabrics = [self.host.fabrics[node] for node in model.nodes]
        return (
            (release.entry.fingerprint, release.entry.task, release.weights, release.port)
            == (model.entry.fingerprint, model.entry.task, model.weights, model.port)
            and release.snapshot == snapshot_of(release.entry, release.weights, self.host.cache_dir)
            and (release.group.addresses if release.group else []) == [fabric.address for fabric in fabrics]
            and is_intact(release)
            and suits_host(release, self.host.gpu, fabrics[model.rank] if fabrics else None)
        )

    def _has_files(self, entry: Entry, weights: Weights) -> bool:
        has_extras = all((EXTRA_FILES / file.sha256).exists() for file in entry.extra_files)
        return has_extras and not lacking(entry, weights, snapshot_of(entry, weights, self.host.cache_dir))
