"""Try every model of this host's edge as each client would, through the public name."""

from __future__ import annotations

from dataclasses import replace

from ..._shared.errors import SparkedgeError
from ..._shared.model.task import TASKS
from ..._shared.model.wire import Wire
from ..site.layout import Layout, Record
from ..site.network import resolve
from ..site.probe import Site, context_of, is_on_the_wire
from ..site.settings import LOCAL, Settings
from ..site.variables import parse
from ..tls.authority import for_clients
from ..tls.trust import trust_settings
from .settings import KEY
from .trial import describe, try_model

ANSWER_SECONDS = 120


def read_edge(layout: Layout, values: Wire) -> tuple[Record, Settings]:
    """The site that is live, with the back ends and keys in `values`."""
    record = Record.live(layout)
    if record is None or not record.serves_api:
        raise SparkedgeError("This host serves no endpoint yet. Run site.yml first.")
    # Only the back ends and the keys are used, so the other settings are those that rule nothing out.
    settings = parse({**values, "domain": record.domain, "tls": "local", "usage": True})
    return record, replace(settings, named_clients=record.options.named_clients) if record.options else settings


def survey(layout: Layout, record: Record, settings: Settings) -> Wire:
    if not settings.backends:
        raise SparkedgeError("No model is deployed behind this edge. Run site.yml first.")
    # Many routers do not loop back. Then the edge's own address stands for the public one.
    address = next((public for public in resolve(record.domain)[:2] if is_on_the_wire(record, public)), "")
    trials, lines = [], [f"Put your key in {KEY}. The settings below refer to it.", ""]
    if record.options and record.options.tls_mode == LOCAL:
        lines += [
            "Have each client trust the edge's authority:",
            *trust_settings(record.domain, for_clients(layout)),
            "",
        ]
    for backend in settings.backends:
        allowed = [client for client in settings.clients if not client.models or backend.name in client.models]
        if not allowed:
            lines.append(f"{backend.name} was not tried: no key in edge_nginx_clients may use it.")
            continue
        client = min(allowed, key=lambda each: bool(each.requests_per_minute))
        site = Site.of(record, address, client.key, ANSWER_SECONDS)
        trials.append(try_model(site, backend.name, TASKS[backend.task], context_of(record, backend)))
        lines += describe(trials[-1])
    models = [trial.to_wire() for trial in trials]
    result = {"url": record.url, "models": models, "report": "\n".join(lines).strip()}
    if dead := [trial.model for trial in trials if not trial.was_answered]:
        raise SparkedgeError(f"No request to {', '.join(dead)} was answered.\n{result['report']}", models=models)
    return result
