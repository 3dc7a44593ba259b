"""Bring the edge to its settings: refuse, then certificate, then switch, then prove."""

from __future__ import annotations

import json
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._errors import SparkedgeError
from .._model.task import GENERATE, TASKS
from .._nginx.tree import load
from .._process import attempt
from .._systemd import is_enabled, is_running, set_enabled, systemctl
from . import certbot, nginx, probe, ufw
from .certbot import Lineage
from .certificates import check_supplied, describe, pem, place_supplied
from .layout import Layout, Memory, Record
from .neighbours import is_used_by_others
from .plan import Plan, Survey, refuse
from .render import SECRET_FILES
from .settings import Acme, Backend, Settings, Supplied
from .transaction import File, commit, locked, put, read, sweep
from .variables import HOW_TO_MAKE_A_KEY, keeps_backends, parse

OLDEST_NGINX = (1, 20)
ROTATION = "logrotate.timer"
SHORT_KEY = 16
EXPIRY_WARNING_DAYS = 14


def read_settings(layout: Layout, values: Mapping[str, Any]) -> Settings:
    """The role's variables. On request, the live site's back ends and engine key take the place of those given."""
    live = Record.live(layout) if keeps_backends(values) else None
    if live is None:
        return parse(values)
    (key,) = load(layout.generations / live.generation / "engine-key.conf").find("geo", "default")
    return parse({**values, "backends": [each.to_wire() for each in live.backends], "engine_key": key.args[0]})


def converge(layout: Layout, settings: Settings, check_mode: bool) -> dict[str, Any]:
    """While programs are missing, this only checks what it can and returns their `packages`."""
    if check_mode:
        # The first look at a host comes before any engine exists.
        unknown = Backend("model", ("model",), GENERATE.name, (("127.0.0.1", 8000),))
        settings = replace(
            settings, backends=settings.backends or (unknown,), engine_key=settings.engine_key or "-" * 16
        )
    if not settings.backends or not settings.engine_key:
        raise SparkedgeError(
            "The edge has no engine to serve. Set edge_nginx_backends and edge_nginx_engine_key, "
            "or with site.yml, check that the Sparks answer."
        )
    if () < nginx.version() < OLDEST_NGINX:
        refuse(["nginx is older than 1.20. Use Debian 12, Ubuntu 24.04 or later, or the packages of nginx.org."])
    with locked(layout) if layout.config.is_file() else nullcontext():
        return _Run(layout, settings, check_mode).converge()


class _Run:
    def __init__(self, layout: Layout, settings: Settings, check_mode: bool) -> None:
        self.layout, self.settings = layout, settings
        self.survey = Survey(layout, settings)
        self.packages = _missing_packages(self.survey) if layout.is_system else []
        self.dry = check_mode or bool(self.packages)
        self.memory = Memory.load(layout)
        self.changes: list[str] = []
        self.diff: list[dict[str, str]] = []
        engines = [(self.survey.pins[host], port) for each in settings.backends for host, port in each.servers]
        self.warnings = self.survey.warnings + (ufw.needed_rules(settings.ports, engines) if layout.is_system else [])
        self.warnings += [
            f"The key of {settings.label(client)} is short enough to guess. {HOW_TO_MAKE_A_KEY}"
            for client in settings.clients
            if len(client.key) < SHORT_KEY
        ]

    def converge(self) -> dict[str, Any]:
        tls = self.settings.tls
        try:
            record = self._with_supplied(tls) if isinstance(tls, Supplied) else self._with_acme(tls)
            key = None if self.settings.named_clients else File(self.settings.engine_key + "\n", 0o600)
            if self._should_apply(read(self.layout.key) != key, f"update {self.layout.key}"):
                put(self.layout.key, key)
            if self._should_apply(self.layout.is_system and not is_enabled("nginx"), "start nginx at boot"):
                set_enabled("nginx", True)
            # The role installs packages without starting their units.
            idle = self.layout.is_system and is_enabled(ROTATION) and not is_running(ROTATION)
            if self._should_apply(idle, "start the log rotation timer"):
                systemctl("start", ROTATION)
            if not self.dry:
                sweep(self.layout)
            if not (self.dry or self.settings.keeps_backends):
                self.warnings += probe.prove_endpoint(record, self.settings)
        except SparkedgeError as error:
            # A closed port is the likeliest cause of a failed issuance, and a disabled link must not go unsaid.
            said = "\n".join([str(error), *dict.fromkeys(self.warnings)])
            raise SparkedgeError(said, **error.details, changed=bool(self.changes) and not self.dry) from error
        return {
            "changed": bool(self.changes or self.packages),
            "changes": list(dict.fromkeys(self.changes)),
            "packages": self.packages,
            "summary": _summary(self.layout, self.settings),
            "diff": self.diff,
            "warnings": list(dict.fromkeys(self.warnings)),
        }

    def _should_apply(self, needed: bool, change: str) -> bool:
        """Note a change that is needed, and say whether to make it now."""
        if needed:
            self.changes.append(change)
        return needed and not self.dry

    def _with_supplied(self, supplied: Supplied) -> Record:
        if "openssl" not in self.packages:
            check_supplied(supplied, self.settings.names)
            days = describe(pem(supplied.chain)).days_left
            if days < EXPIRY_WARNING_DAYS:
                self.warnings.append(f"edge_nginx_certificate expires in {days} days, and nothing here renews it.")
        record = self._serve(*place_supplied(supplied, self.layout.generations))
        lineage = Lineage(self.layout, self.memory.lineage)
        needed = supplied.chain in lineage.paths or is_used_by_others(self.layout, self.survey.tree, lineage.paths[0])
        if not needed:
            self._write(lineage, lineage.renewal_file(None))
        return record

    def _with_acme(self, acme: Acme) -> Record:
        names, survey = self.settings.names, self.survey
        lineage = Lineage(self.layout, self.memory.lineage)
        if not self.memory.lineage:
            lineage = Lineage.choose(self.layout, names, [chain for chain, _ in survey.inherited_certificates])
        # Until the right certificate is here, HTTPS stays up on whichever the name has now.
        pairs = [lineage.paths, survey.live.certificate if survey.live else [], *survey.inherited_certificates]
        at_hand = next((pair for pair in pairs if pair and all(Path(path).is_file() for path in pair)), [])
        support = lineage.support_files(acme)
        reason = lineage.reason_to_issue(acme, names)
        if self.dry or not (reason and acme.dns_plugin):
            record = self._serve(at_hand, {})
        else:
            survey.rehearse(survey.plan(at_hand, {}).change)
        self._write(lineage, support)
        if self._should_apply(self.memory.lineage != lineage.name, f"look after certbot's certificate {lineage.name}"):
            self.memory.lineage = lineage.name
            self.memory.save(self.layout)
        if self._should_apply(bool(reason), f"get a certificate from {acme.directory}, as {reason}"):
            lineage.issue(acme, names)
            self.survey = Survey(self.layout, self.settings)
            record = self._serve(lineage.paths, {})
        self._write(lineage, lineage.renewal_file(acme))
        if self._should_apply(self.layout.is_system and not certbot.timer_is_on(), "start certbot's renewal timer"):
            certbot.start_timer()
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
        if on_disk and probe.is_on_the_wire(plan.record):
            return plan.record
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
        return plan.record

    def _commit(self, plan: Plan) -> None:
        # A change of engine must not lose one that answered. Other changes, such as revoking a key, need no engine.
        live = self.survey.live
        moves_engine = bool({"upstreams.conf", "engine-key.conf"} & set(plan.differences))
        replaces_working = bool(self.survey.inherited_certificates) or (
            live is not None and moves_engine and probe.is_healthy(live)
        )

        def prove() -> None:
            probe.prove_generation(plan.record)
            if replaces_working and plan.record.certificate:
                probe.prove_model(plan.record, self.settings, self.settings.backends[0])

        commit(self.survey.nginx, plan.change, prove)


def how_to_restore(link: str, target: str) -> str:
    return f"To undo that, tear the edge down, then: sudo ln -s {shlex.join([target, link])} && sudo nginx -s reload"


def _missing_packages(survey: Survey) -> list[str]:
    tls = survey.settings.tls
    programs = ["nginx", "openssl", "logrotate", *(["certbot"] if isinstance(tls, Acme) else [])]
    missing = [program for program in programs if not shutil.which(program)]
    if survey.settings.routed and not nginx.has_njs(survey.tree):
        from_nginx_org = survey.installed and not survey.layout.config.with_name("modules-enabled").is_dir()
        missing.append("nginx-module-njs" if from_nginx_org else "libnginx-mod-http-js")
    if isinstance(tls, Acme) and tls.dns_plugin:
        package = f"python3-certbot-dns-{tls.dns_plugin}"
        # certbot takes a second to list its plugins, so it is asked only about one that apt did not bring.
        from_apt = attempt("dpkg-query", "--show", "--showformat=${db:Status-Status}", package).stdout == "installed"
        if not from_apt and f"dns-{tls.dns_plugin}\n" not in attempt("certbot", "plugins").stdout:
            missing.append(package)
    if missing and not shutil.which("apt-get"):
        refuse([f"The edge has no apt. Install these by hand: {', '.join(missing)}."])
    return missing


def _diff(plan: Plan) -> list[dict[str, str]]:
    shown = []
    for name, texts in plan.differences.items():
        before, after = ("(keys)\n", "(other keys)\n") if name in SECRET_FILES else texts
        shown.append({"before_header": name, "after_header": name, "before": before, "after": after})
    return shown


def _summary(layout: Layout, settings: Settings) -> dict[str, Any]:
    url = f"https://{settings.domain}" + (f":{settings.https_port}" if settings.https_port != 443 else "")
    first = settings.backends[0]
    route, body = TASKS[first.task].route, TASKS[first.task].greeting(first.name)
    return {
        "url": f"{url}/v1",
        "models": [backend.name for backend in settings.backends],
        "key_location": "edge_nginx_clients" if settings.named_clients else f"{layout.key} on the edge",
        "curl": f'curl {url}{route} -H "Authorization: Bearer $OPENAI_API_KEY" '
        f"-H 'Content-Type: application/json' -d {shlex.quote(json.dumps(body))}",
    }
