"""Bring the edge to its settings: refuse, then certificate, then switch, then prove."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from .._shared import ufw
from .._shared.errors import SparkedgeError
from .._shared.form import curl_arguments
from .._shared.model.task import GENERATE, TASKS
from .._shared.process import attempt
from .._shared.program import build_program
from .._shared.systemd import is_enabled, is_running, set_enabled, systemctl
from . import upkeep
from .clients import cards
from .identity import ledger
from .identity.identity import served_engine_keys
from .identity.inheritance import Inheritance, Peers, inherit
from .packages import missing_packages, refuse_old_nginx
from .site import page, probe, timers
from .site.certificates import check_supplied, is_usable, place_supplied
from .site.clients import parse_clients
from .site.layout import KEYS_NAME, OPTIONS_NAME, Layout, Memory, Record, sound_document
from .site.limits import awaited_models, with_former_models
from .site.neighbours import is_used_by_others
from .site.network import origin
from .site.plan import Plan, Survey
from .site.render import OWN_HTTP, OWN_SERVER, SECRET_FILES
from .site.settings import (
    EXPAND,
    LOCAL,
    PRIORITIES,
    PROXY,
    SETTLED,
    SHORT_KEY,
    UNKNOWN_KEY,
    Acme,
    Backend,
    Settings,
    Supplied,
)
from .site.transaction import File, commit, locked, put, read, sweep
from .site.variables import DIRECTORIES, keeps_backends, keeps_clients, parse
from .status import certificate_problems
from .tls import authority, certbot
from .tls.certbot import Lineage, is_staging
from .usage import usage

ROTATION = "logrotate.timer"
SYSTEM_PYTHON = "/usr/bin/python3"


def converge(
    layout: Layout,
    values: Mapping[str, Any],
    check_mode: bool = False,
    keys_only: bool = False,
    peers: Peers | None = None,
    mask: Callable[[Sequence[str]], object] = lambda _: None,
) -> dict[str, Any]:
    """`values` has the role's variables, and `mask` is told the keys.

    While programs are missing, or the edge has to wait for its turn, this only checks what it can.
    """
    with locked(layout):
        settings = _read_settings(layout, values, keys_only)
        mask(settings.keys_to_mask)
        refuse_old_nginx()
        inheritance = inherit(layout, settings, peers or Peers())
        settings = with_former_models(inheritance.settings, Record.live(layout))
        mask(settings.keys_to_mask)
        if check_mode:
            # The first look at a host comes before any engine exists.
            unknown = Backend("model", ("model",), GENERATE.name, (("127.0.0.1", 8000),))
            settings = replace(
                settings, backends=settings.backends or (unknown,), engine_key=settings.engine_key or UNKNOWN_KEY
            )
        if not settings.backends or not settings.engine_key:
            raise SparkedgeError(
                "The edge has no engine to serve. Set edge_nginx_backends and edge_nginx_engine_key, "
                "or with site.yml, check that the Sparks answer."
            )
        result = _Run(layout, settings, inheritance, check_mode or inheritance.waits).converge()
    is_put_off = (inheritance.waits or result["packages"]) and not check_mode
    return {**result, "needs_keyrings": inheritance.waits, **({"changes": []} if is_put_off else {})}


def _read_settings(layout: Layout, values: Mapping[str, Any], keys_only: bool) -> Settings:
    """On request, what is live takes the place of some of the role's variables."""
    live = Record.live(layout)
    awaited = awaited_models(live)
    if keys_only:
        if not (live and live.options and live.serves_api):
            raise SparkedgeError("This host serves no endpoint of this release yet. Run site.yml first.")
        awaited |= set(live.options.disabled_models)
        clients = parse_clients(values.get("clients"), live.backends, live.options.usage, awaited.__contains__)
        return Settings(
            **vars(replace(live.options, named_clients=clients)),
            backends=live.backends,
            router=values.get("router") or "",
            keys_only=True,
            keeps_clients=keeps_clients(values),
        )
    if live and keeps_backends(values):
        key, *others = (
            live.options.engine_keys if live.options else served_engine_keys(layout.generations / live.generation)
        )
        kept = {"backends": [each.to_wire() for each in live.backends], "engine_key": key, "other_engine_keys": others}
        values = {**values, **kept}
    return parse(values, awaited, live.domain if live else "")


class _Run:
    def __init__(self, layout: Layout, settings: Settings, inheritance: Inheritance, check_mode: bool) -> None:
        self.layout, self.inheritance = layout, inheritance
        self.changes: list[str] = []
        self.dry = check_mode
        self._put(inheritance.authority)
        settings, left_out = authority.within_reach(layout, settings)
        self.settings = settings
        self.survey = Survey(layout, settings)
        self.earlier = self.survey.live.options if self.survey.live else None
        self.packages = missing_packages(self.survey) if layout.is_system else []
        self.dry = check_mode or bool(self.packages)
        self.memory = Memory.load(layout)
        self.diff: list[dict[str, str]] = []
        servers = [server for each in settings.backends for server in (*each.servers, *each.wake_servers)]
        engines = [(self.survey.pins[host], port) for host, port in servers]
        open_ports = [] if settings.tls_mode == PROXY else settings.ports
        self.warnings = self.survey.warnings + (ufw.needed_rules(open_ports, engines) if layout.is_system else [])
        known = settings.models | set(settings.disabled_models)
        self.warnings += [*left_out, *inheritance.warnings]
        self.warnings += [
            f"The key of {settings.label(client)} is short enough to guess. "
            "Make one with: echo sk-$(openssl rand -hex 32)"
            for client in settings.clients
            if len(client.key) < SHORT_KEY
        ]
        self.warnings += [
            f"A model in {settings.label(client)} is not served now. That key keeps the models that it had before."
            for client in settings.named_clients
            if settings.phase != EXPAND and not check_mode and not set(client.models) <= known
        ]
        self.warnings += [
            f"The priority in {settings.label(client)} has no effect on {backend.name}, whose engine has none."
            for client in settings.named_clients
            for backend in settings.backends
            if PRIORITIES[client.priority] and backend.ignores_priority and client.may_use(backend)
        ]

    def converge(self) -> dict[str, Any]:
        layout, settings, inheritance = self.layout, self.settings, self.inheritance
        try:
            record = self._serve_with_certificate()
            self._set_up_services()
            if not self.dry:
                sweep(layout)
                self._prove(record)
        except SparkedgeError as error:
            # A closed port is the likeliest cause of a failed issuance, and a disabled link must not go unsaid.
            said = "\n".join([str(error), *dict.fromkeys(self.warnings)])
            raise SparkedgeError(said, **error.details, changed=bool(self.changes) and not self.dry) from error
        return {
            "changed": bool(self.changes or self.packages),
            "changes": list(dict.fromkeys(self.changes)),
            "clients": inheritance.clients,
            "generation": record.generation,
            "packages": self.packages,
            "summary": _summary(layout, settings, inheritance.first_key),
            "diff": self.diff,
            "warnings": list(dict.fromkeys(self.warnings)),
        }

    @contextmanager
    def _on_the_side(self) -> Iterator[None]:
        """For the records of a change that serves. A full disk is no reason to undo it."""
        try:
            yield
        except OSError as error:
            self.warnings.append(f"The edge serves as it should, but its records are behind. {error}")

    def _keep_identity(self) -> None:
        layout, inheritance = self.layout, self.inheritance
        self.changes += inheritance.changes
        first_key = File(inheritance.first_key + "\n", 0o600) if inheritance.first_key else None
        with self._on_the_side():
            self._put({layout.keyring: File(self.settings.keyring, 0o600), layout.key: first_key})
            if not self.dry:
                ledger.note(layout, [])
                usage.absorb(layout, inheritance.counts)

    def _set_up_services(self) -> None:
        layout, settings = self.layout, self.settings
        tends_certificate = settings.tls_mode == LOCAL or (bool(settings.metrics_dir) and settings.tls_mode != PROXY)
        tends_usage = settings.usage or settings.page
        program = build_program(upkeep).decode(errors="surrogateescape") if tends_certificate or tends_usage else ""
        with self._on_the_side():  # for keys alone too, as an earlier release's program cannot read today's records
            self._put({layout.upkeep: File(program) if program else None})
        if settings.keys_only:
            return
        if self._should_apply(layout.is_system and not is_enabled("nginx"), "start nginx at boot"):
            set_enabled("nginx", True)
        # The role installs packages without starting their units.
        idle = layout.is_system and is_enabled(ROTATION) and not is_running(ROTATION)
        if self._should_apply(idle, "start the log rotation timer"):
            systemctl("start", ROTATION)
        python = [_python(), "-I", str(layout.upkeep)]
        self._schedule(timers.CERTIFICATE, [*python, "certificate", str(layout.root)] if tends_certificate else [])
        self._schedule(timers.USAGE, [*python, "usage", str(layout.root)] if tends_usage else [])
        with self._on_the_side():
            files = {name: File(settings.page_files[name]) if settings.page else None for name in page.FILES}
            self._put({layout.page / name: file for name, file in files.items()})
        self._put(dict.fromkeys(upkeep.metric_files(self.earlier) - upkeep.metric_files(settings)))

    def _keep_records(self) -> None:
        layout, settings = self.layout, self.settings
        if settings.keys_only:
            restored = [layout.authority, layout.authority_with_key] if self.inheritance.authority else []
            ledger.note(layout, [layout.upkeep, *restored])
            return
        self.memory.deployment = settings.deployment or self.memory.deployment
        if asdict(self.memory) != sound_document(layout.memory):
            self.memory.save(layout)
        ledger.note(layout, ledger.beside_the_site(layout))

    def _prove(self, record: Record) -> None:
        settings = self.settings
        with self._on_the_side():
            self._keep_records()
        if settings.usage and settings.phase != EXPAND:
            self.warnings += usage.collect(self.layout, record)
        if settings.phase != EXPAND:
            with self._on_the_side():
                cards.sweep(self.layout, settings.all_clients if settings.page else ())
                if settings.page and record.serves_api:
                    cards.publish(self.layout, record)
        if settings.keys_only:
            return
        self.warnings += certificate_problems(self.layout, record)
        if settings.metrics_dir and record.certificate:
            with self._on_the_side():
                upkeep.write_expiry(self.layout, record, settings)
        if settings.phase == SETTLED and not settings.keeps_backends:
            self.warnings += probe.prove_endpoint(record, settings)

    def _put(self, files: Mapping[Path, File | None]) -> None:
        for path, file in files.items():
            if self._should_apply(read(path) != file, f"update {path}"):
                put(path, file)

    def _schedule(self, timer: timers.Timer, command: Sequence[str]) -> None:
        if self._should_apply(timer.differs(self.layout, command), f"{'start' if command else 'remove'} {timer.unit}"):
            timer.set(self.layout, command)

    def _should_apply(self, needed: bool, change: str) -> bool:
        """Note a change that is needed, and say whether to make it now."""
        if needed:
            self.changes.append(change)
        return needed and not self.dry

    def _serve_with_certificate(self) -> Record:
        settings, live = self.settings, self.survey.live
        if settings.keys_only and live and not (settings.tls_mode == LOCAL and self.inheritance.authority):
            return self._serve(live.certificate, {})
        if isinstance(settings.tls, Acme):
            return self._with_acme(settings.tls)
        if isinstance(settings.tls, Supplied):
            if "openssl" not in self.packages:
                check_supplied(settings.tls, settings.names)
            record = self._serve(*place_supplied(settings.tls, self.layout.generations))
        else:
            record = self._with_own_authority() if settings.tls_mode == LOCAL else self._serve([], {})
        lineage = Lineage(self.layout, self.memory.lineage)
        chain = lineage.paths[0]
        if not (
            set(record.certificate[:1]) & set(lineage.paths) or is_used_by_others(self.layout, self.survey.tree, chain)
        ):
            self._write(lineage, lineage.renewal_file(None))
            self._schedule(timers.CERTBOT, [])
        return record

    def _with_own_authority(self) -> Record:
        layout, live = self.layout, self.survey.live
        pair = [str(layout.local_certificate)] * 2
        is_to_be_mended = self.dry and self.inheritance.authority and layout.local_certificate.exists()
        if "openssl" in self.packages or is_to_be_mended:
            return self._serve(pair, {})
        files = authority.files(layout, self.settings.names, self.settings.replace_authority)
        is_new = read(layout.authority_with_key) != files[layout.authority_with_key]
        replaces_trusted = live and live.certificate and (is_new or live.certificate != pair)
        record = self._serve(pair, files)
        if replaces_trusted:
            self.warnings.append(
                f"The certificate of {', '.join(self.settings.names)} comes from another authority than before. "
                f"Clients refuse the edge until they trust its {layout.authority} anew."
            )
        return record

    def _with_acme(self, acme: Acme) -> Record:
        names, survey = self.settings.names, self.survey
        lineage = Lineage(self.layout, self.memory.lineage)
        if not self.memory.lineage or lineage.is_damaged():
            lineage = Lineage.choose(self.layout, names, [chain for chain, _ in survey.inherited_certificates])
        # Until the right certificate is here, HTTPS stays up on whichever the name has now.
        pairs = [lineage.paths, survey.live.certificate if survey.live else [], *survey.inherited_certificates]
        pairs = [pair for pair in pairs if pair and is_usable(pair)]
        trusted = [pair for pair in pairs if pair != lineage.paths or not is_staging(lineage.issuer())]
        at_hand = next(iter(trusted + pairs), [])
        only_tries = is_staging(acme.directory) and bool(trusted)
        support = lineage.support_files(acme)
        reason = lineage.reason_to_issue(acme, names)
        if reason and acme.directory in DIRECTORIES.values():
            certbot.refuse_examples(acme, names)
        # With its certificate lost from the disk, nginx serves the API and the challenges until it is reloaded.
        must_not_reload = not at_hand and survey.live and survey.live.certificate and survey.nginx.master()
        if self.dry or only_tries or not (reason and (acme.dns_plugin or must_not_reload)):
            record = self._serve(at_hand, {})
        else:
            survey.rehearse(survey.plan(at_hand, {}).change)
        self._write(lineage, support)
        if self._should_apply(self.memory.lineage != lineage.name, f"look after certbot's certificate {lineage.name}"):
            self.memory.lineage = lineage.name
            self.memory.save(self.layout)
        if hooks := lineage.harmful_hooks():
            self.warnings.append(f"Renewals need nginx running, so {lineage.renewal} loses: {'; '.join(hooks)}")
        for path in () if acme.dns_plugin else lineage.shared_harmful_hooks():
            self.warnings.append(f"{path} stops nginx before a renewal, which then fails. Take that out.")
        if only_tries:
            if not self.dry:
                lineage.issue(acme, names, dry_run=True)
                self.warnings.append(
                    "A dry run with the staging directory worked. The live certificate stays, as no client would trust "
                    "a staging one. Now take edge_nginx_acme_directory: staging out again."
                )
        elif self._should_apply(bool(reason), f"get a certificate from {acme.directory}, as {reason}"):
            is_new_issuer = acme.directory.rstrip("/") not in (lineage.issuer(), *DIRECTORIES.values())
            lineage.issue(acme, names)
            if trusted and is_new_issuer:
                self.warnings.append(f"The new certificate is from {acme.directory}. Clients must trust that issuer.")
            self.survey = Survey(self.layout, self.settings)
            record = self._serve(lineage.paths, {})
        if is_staging(acme.directory) and not only_tries:
            self.warnings.append("No client trusts a staging certificate. Set edge_nginx_acme_directory: production.")
        self._write(lineage, lineage.renewal_file(acme))
        timer = certbot.renewal_timer(self.layout)
        self._schedule(timers.CERTBOT, lineage.renew_command() if timer == timers.CERTBOT.unit else [])
        if self._should_apply(self.layout.is_system and not timers.is_on(timer), "start certbot's renewal timer"):
            timers.turn_on(timer)
        return record

    def _write(self, lineage: Lineage, files: dict[Path, File | None]) -> None:
        for path, file in files.items():
            if self._should_apply(read(path) != file, f"update {path}"):
                lineage.write({path: file})

    def _serve(self, certificate: Sequence[str], certificate_files: Mapping[Path, File]) -> Record:
        """Make nginx serve the settings with this certificate, or only ACME challenges with none."""
        survey = self.survey
        plan = survey.plan(certificate, certificate_files)
        change = plan.change
        on_disk = not change.writes and not change.removals and read(change.entry) == File(change.entry_text or "")
        # A run that died before its reload, or a renewal whose hook failed, shows only on the wire.
        if not (on_disk and probe.is_on_the_wire(plan.record)):
            self._switch(plan, on_disk)
        self._keep_identity()
        return plan.record

    def _switch(self, plan: Plan, on_disk: bool) -> None:
        survey, change = self.survey, plan.change
        if survey.installed:
            survey.rehearse(change, with_nginx=not self.packages)
        self.diff += _diff(plan)
        self.changes += [f"remove {path}" for path in change.removals]
        if self._should_apply(True, "reload nginx" if on_disk else "configure nginx"):
            links = {str(link): str(link.readlink()) for link in survey.links_to_disable}
            if links:
                self.memory.disabled.update(links)
                self.memory.save(self.layout)
            self._commit(plan)
            self.warnings += [
                f"Disabled {link}; the file behind it is kept. {how_to_restore(link, target)}"
                for link, target in links.items()
            ]

    def _commit(self, plan: Plan) -> None:
        # Neither a change of engine nor a user's directive may lose an engine that answered. Revoking a key needs none.
        live = self.survey.live
        engine_files = ("upstreams.conf", "engine-key.conf") if self.settings.phase == SETTLED else ()
        may_lose_engine = bool({*engine_files, OWN_HTTP, OWN_SERVER} & set(plan.differences))
        replaces_working = bool(self.survey.inherited_certificates) or (
            live is not None and may_lose_engine and probe.is_healthy(live)
        )

        def prove() -> None:
            probe.prove_generation(plan.record)
            if replaces_working and plan.record.serves_api:
                probe.prove_model(plan.record, self.settings, self.settings.backends[0])

        commit(self.survey.nginx, plan.change, prove)


def _python() -> str:
    """For the timers. The system's own outlasts an upgrade of the host, but may be missing or too old."""
    is_fit = not attempt(SYSTEM_PYTHON, "-I", "-c", "import sys; sys.exit(sys.version_info < (3, 9))").returncode
    return SYSTEM_PYTHON if is_fit else os.path.realpath(sys.executable)


def how_to_restore(link: str, target: str) -> str:
    return f"To undo that, tear the edge down, then: sudo ln -s {shlex.join([target, link])} && sudo nginx -s reload"


def _diff(plan: Plan) -> list[dict[str, str]]:
    shown = []
    for name, texts in plan.differences.items():
        before, after = ("(private)\n", "(private, changed)\n") if name in SECRET_FILES else texts
        if name not in (OPTIONS_NAME, KEYS_NAME):
            shown.append({"before_header": name, "after_header": name, "before": before, "after": after})
    return shown


def _summary(layout: Layout, settings: Settings, first_key: str) -> dict[str, Any]:
    url = origin("https", settings.domain, settings.https_port)
    first = settings.backends[0]
    route, body = TASKS[first.task].route, TASKS[first.task].greeting(first.name)
    others = [client for client in settings.named_clients if client.key != first_key]
    key_location = " or ".join([f"{layout.key} on the edge"] * bool(first_key) + ["edge_nginx_clients"] * bool(others))
    if any(client.is_key_made for client in others):
        key_location += "; for one that the edge made, run keys.yml -e edge_nginx_handover=NAME"
    notes, trust = [], ""
    if settings.tls_mode == LOCAL:
        trust = f"--cacert {layout.authority} "
        notes = [f"Trust:  each client needs {layout.authority}. Its sheet and `sparkedge env` have the lines."]
    elif settings.tls_mode == PROXY:
        notes = [f"Point your proxy at {origin('http', settings.listen_addresses[0], settings.http_port)} on the edge."]
    return {
        "url": f"{url}/v1",
        "page": f"{url}/" if settings.page else None,
        "models": list(dict.fromkeys(name for one in settings.backends for name in one.models)),
        "key_location": key_location,
        "curl": f'curl {trust}{shlex.quote(url + route)} -H "Authorization: Bearer $OPENAI_API_KEY" '
        + shlex.join(curl_arguments(body)),
        "notes": notes,
    }
