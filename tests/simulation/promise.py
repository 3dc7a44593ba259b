"""What clients may count on, whatever a run does and wherever it stops."""

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.model.waking import WAKE_PORT
from tests.simulation.inventory import ALIASES, MODELS


class Promise:
    def __init__(self, sparks, edges):
        self.sparks, self.edges = sparks, edges
        self.owners, self.gaps = [], set()  # of the last whole deployment, and of all that were begun since
        self.handed_out, self.revoked = {}, set()

    def begin(self, *deployments):
        for deployment in deployments:
            self.owners.append(owners := deployment.owners())
            self.gaps |= {
                name for name, model in owners.items() if all(one.is_paused for one in deployment.replicas(model))
            }

    def settle(self, deployment):
        self.owners, self.gaps = [], set()
        self.begin(deployment)
        self.check()

    def check(self):
        engines = {
            f"{host}:{engine.port}": (spark.models[engine.release], engine.key_digest)
            for host, spark in self.sparks.items()
            for engine in spark.serving()
        }
        for name in (*MODELS, *ALIASES):
            allowed = {owners.get(name) for owners in self.owners}
            allowed |= {404, 503} if None in allowed else {503} if name in self.gaps else set()
            for host, edge in self.edges.items():
                answers = self._answers(edge, name, engines) if edge.routes else set()
                assert answers <= allowed, f"{name} got {answers} from {host}"

    def check_keys(self, edge, before, is_up_to_date):
        """After an edge has applied the list of clients."""
        now = edge.client_keys
        gone = {name: key for name, key in before.items() if name not in now}
        self.revoked |= set(gone.values())
        self.handed_out = {name: key for name, key in self.handed_out.items() if name not in gone}
        assert self.handed_out.items() <= now.items(), "a key is lost"
        working = set(now.values()) - (set() if is_up_to_date else set(before.values()))
        assert not working & self.revoked, "a key is revived"

    def _answers(self, edge, name, engines):
        """Whatever a client could get, since nginx may pick any engine that is up."""
        route = next((route for route in edge.routes if name in route.served_names), None)
        if route is None:
            return {404}
        outcomes = set()
        for model, key in (engines[server] for server in route.servers if server in engines):
            knows = model.engine_names is None or name in (model.name, *model.engine_names)
            outcomes.add(401 if key not in edge.engine_keys else model.name if knows else 404)
        return outcomes or self._woken(route, name)

    def _woken(self, route, name):
        """A request waits for a switch that is under way, so the first Spark that has the model answers in the end."""
        outcomes = set()
        for host, spark in self.sparks.items():
            current = spark.current if f"{host}:{WAKE_PORT}" in route.wake_servers else []
            found = [one for one in current if one.name == route.name] or [
                one for one in current if name in one.aliases
            ]
            awake = [one for one in found if one.name not in spark.pauses]
            outcomes |= {one.name if f"{host}:{one.port}" in route.servers else 503 for one in awake}
        return outcomes or {503}
