"""From an entry to a planned model: what stays pinned, what must be fetched, and whether its release can stay."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._engine.release import Release
from .._host.group import Node
from .._image.images import find_image
from .._model.entry import Entry
from .._model.fleet import Deployment
from .._model.planned import Peer, PlannedModel, Weights
from .._weights.manifest import snapshot_is_whole
from .compose import EXTRA_FILES, is_intact, snapshot_of, suits_host
from .groups import check_group
from .options import Host


@dataclass(frozen=True)
class Planner:
    host: Host
    deployment: Deployment
    looked_up: dict[str, Weights]  # by `lookup_key`

    def lookup_key(self, entry: Entry) -> str:
        """A repository is looked up once for all hosts, and a folder on each."""
        return f"{self.host.name}:{entry.path}" if entry.path else entry.source

    def plan(self, entry: Entry, port: int, deployed: Release | None, update: bool) -> PlannedModel:
        nodes = self.deployment.ranked(entry)
        rank = nodes.index(self.host.name) if nodes else 0
        is_same = deployed and (deployed.entry.image, deployed.entry.mods) == (entry.image, entry.mods)
        has_image = deployed and is_same and not update and find_image(deployed.image.id)
        leaders = self.deployment.leader(entry).addresses
        model = PlannedModel(
            entry,
            port,
            nodes,
            rank,
            image=deployed.image.id if deployed and has_image else entry.image,
            update_image=update,
            weights=self.looked_up.get(self.lookup_key(entry)) or (None if update else self._pin(entry, deployed)),
            peer=Peer(nodes[0], leaders[0].partition("/")[0]) if rank and leaders else None,
        )
        fabrics = self.host.fabrics
        if model.weights is None or (nodes and not fabrics):  # The role looks them up, and asks again.
            return model
        if nodes:
            check_group(model, [Node(node, fabrics[node]) for node in nodes if node in fabrics], self.host.allow_tcp)
        kept = deployed.id if deployed and has_image and self._can_keep(deployed, model) else ""
        return replace(model, needs_files=not self._has_files(entry, model.weights), kept_release=kept)

    def _pin(self, entry: Entry, deployed: Release | None) -> Weights | None:
        if entry.path:
            return None
        is_own = deployed and deployed.entry.source == entry.source
        return deployed.weights if deployed and is_own else self.deployment.pins.get(entry.source)

    def _can_keep(self, release: Release, model: PlannedModel) -> bool:
        """It may, even where a newer collection would write its compose file differently."""
        fabrics = [self.host.fabrics[node] for node in model.nodes]
        return (
            (release.entry.fingerprint, release.weights, release.port)
            == (model.entry.fingerprint, model.weights, model.port)
            and release.snapshot == snapshot_of(release.entry, release.weights, self.host.cache_dir)
            and (release.group.addresses if release.group else []) == [fabric.address for fabric in fabrics]
            and is_intact(release)
            and suits_host(release, self.host.gpu, fabrics[model.rank] if fabrics else None)
        )

    def _has_files(self, entry: Entry, weights: Weights) -> bool:
        return all((EXTRA_FILES / file.sha256).exists() for file in entry.extra_files) and (
            not entry.repo or snapshot_is_whole(self.host.cache_dir, entry.repo, str(weights.commit), entry.include)
        )
