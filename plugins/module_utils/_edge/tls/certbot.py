"""Issuance and renewal. certbot only ever fetches a certificate: it never edits nginx's files."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import ssl
import tempfile
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt, run
from ..._shared.systemd import systemctl
from ..site.certificates import describe, is_usable, pem
from ..site.layout import MARKER, Layout
from ..site.settings import Acme
from ..site.timers import CERTBOT
from ..site.transaction import File, put, read

SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
# From apt, from snap, and ours for a certbot that came with none.
TIMERS = ("certbot.timer", "snap.certbot.renew.timer", CERTBOT.unit)
# Where snap and pip put certbot. sudo may leave them out of the PATH.
OTHER_FOLDERS = ("/snap/bin", "/usr/local/bin", "/opt/certbot/bin")
OTHER_MODES = (
    "Nothing was retried, and the API is not served over plain HTTP. HTTP-01 needs the name to resolve to this host "
    "and port 80 to be open to the internet. Otherwise use DNS-01 (edge_nginx_dns_plugin) or a certificate of your own "
    "(edge_nginx_certificate). To spare the issuer's rate limit, try with edge_nginx_acme_directory: staging."
)
# What a renewal file says about proving the names and installing the result. The rest stays as certbot wrote it.
_METHOD = re.compile(r"^(authenticator|installer|webroot_path|pref_challs|autorenew|dns_\w+_credentials) *=.*\n", re.M)
_HOOK = re.compile(r"^(?:pre|post)_hook *=.*\n", re.M)
_STOPS_NGINX = re.compile(r"^[^#\n]*(\b(stop|kill\w*|pkill)\b.*\bnginx\b|\bnginx\b.*\b(stop|quit)\b)", re.M)


class Lineage:
    """One of certbot's certificates, with its renewals."""

    def __init__(self, layout: Layout, name: str) -> None:
        self.layout = layout
        self.name = name
        self.paths = [str(layout.letsencrypt / "live" / name / file) for file in ("fullchain.pem", "privkey.pem")]
        self.renewal = layout.letsencrypt / "renewal" / f"{name}.conf"
        self.hook = layout.letsencrypt / "renewal-hooks/deploy/sparkedge-reload-nginx"
        self.credentials = layout.state / "dns-credentials.ini"
        self.authority = layout.state / "acme-ca.pem"
        self.drop_ins = {
            timer: layout.units / timer.replace(".timer", ".service.d") / "sparkedge.conf" for timer in TIMERS
        }

    @classmethod
    def choose(cls, layout: Layout, names: Sequence[str], taken_over: Sequence[str]) -> Lineage:
        """Adopt a certificate that certbot already has, unless it also holds names that belong to other sites."""
        adopted = [cls(layout, Path(path).parent.name) for path in taken_over]
        ours = (cls(layout, f"sparkedge-{names[0]}" + f"-{number}" * (number > 1)) for number in count(1))
        return next(
            lineage
            for lineage in chain((each for each in adopted if each.exists()), [cls(layout, names[0])], ours)
            if not lineage.is_damaged()
            if not lineage.exists() or describe(pem(lineage.paths[0])).names <= set(names)
        )

    def exists(self) -> bool:
        return self.renewal.is_file() and is_usable(self.paths)

    def is_damaged(self) -> bool:
        """certbot issues nothing more under the name of such a one."""
        return self.renewal.is_file() and not is_usable(self.paths)

    def issuer(self) -> str:
        found = re.search(r"^server *= *(\S+)", self.renewal.read_text(), re.M) if self.exists() else None
        return found[1].rstrip("/") if found else ""

    def reason_to_issue(self, acme: Acme, names: Sequence[str]) -> str:
        if not self.exists():
            return "there is none"
        certificate = describe(pem(self.paths[0]))
        if certificate.names != set(names):
            return "the names have changed"
        if self.issuer() and self.issuer() != acme.directory.rstrip("/"):
            return "the issuer has changed"
        return "it has expired" if certificate.days_left < 0 else ""

    def issue(self, acme: Acme, names: Sequence[str], dry_run: bool = False) -> None:
        if acme.dns_plugin:
            method = ["--authenticator", f"dns-{acme.dns_plugin}"]
            method += [f"--dns-{acme.dns_plugin}-credentials", str(self.credentials)] if acme.dns_credentials else []
        else:
            self.layout.webroot.mkdir(parents=True, exist_ok=True)
            method = ["--webroot", "--webroot-path", str(self.layout.webroot)]
        # A file, because these settings may hold an account's secret.
        with tempfile.NamedTemporaryFile("w", suffix=".ini") as config:
            config.write(acme.certbot_config + "\n")
            config.flush()
            result = attempt(
                *self._command("certonly"),
                *method,
                *("--config", config.name, "--server", acme.directory),
                f"--email={acme.email}" if acme.email else "--register-unsafely-without-email",
                *("--domains", ",".join(names), "--agree-tos", "--no-eff-email", "--force-renewal"),
                *(["--dry-run"] if dry_run else ["--break-my-certs"] if is_staging(acme.directory) else []),
                env={"REQUESTS_CA_BUNDLE": str(self.authority)} if acme.ca_bundle else {},
                timeout=1800,
            )
        if result.returncode or not (dry_run or self.exists()):
            said = re.sub(r"(?m)^(Saving debug log|Ask for help).*\n?", "", result.stdout + result.stderr).strip()
            # certbot quotes the lines that it cannot parse. Only the settings' names may show.
            values = re.sub(r"(?m)^\s*[a-z][a-z0-9_-]*\s*=", "", f"{acme.dns_credentials}\n{acme.certbot_config}")
            for word in sorted(re.findall(r"[\w+/.~-]{4,}", values), key=len, reverse=True):
                said = said.replace(word, "********")
            advice = "Nothing was retried. Check edge_nginx_dns_credentials." if acme.dns_plugin else OTHER_MODES
            raise SparkedgeError(f"certbot got no certificate for {', '.join(names)}:\n{said[-2000:]}\n{advice}")

    def support_files(self, acme: Acme | None) -> dict[Path, File | None]:
        """What certbot needs in order to issue, and to renew with nobody watching."""
        files: dict[Path, File | None] = dict.fromkeys([self.hook, self.credentials, self.authority])
        files.update(dict.fromkeys(self.drop_ins.values()))
        if acme is None:
            return files
        reload = shlex.join(["nginx", "-q", "-c", str(self.layout.config), "-s", "reload"])
        files[self.hook] = File(f'#!/bin/sh\n{MARKER}\nPATH="$PATH:/usr/sbin"\nexec {reload}\n', 0o755)
        if acme.dns_credentials:
            files[self.credentials] = File(acme.dns_credentials + "\n", 0o600)
        if acme.ca_bundle:
            files[self.authority] = File(_authorities(acme.ca_bundle))
            # The timer renews other sites' certificates too, so it keeps the system's authorities.
            files[self.drop_ins[renewal_timer(self.layout)]] = File(
                f"{MARKER}\n[Service]\nRuntimeDirectory=sparkedge-acme\n"
                "Environment=REQUESTS_CA_BUNDLE=/run/sparkedge-acme/ca.pem\n"
                f"ExecStartPre=/bin/sh -c 'cat {SYSTEM_AUTHORITIES} {self.authority} > /run/sparkedge-acme/ca.pem'\n"
            )
        return files

    def write(self, files: dict[Path, File | None]) -> None:
        changed = [path for path, file in files.items() if put(path, file)]
        if set(self.drop_ins.values()) & set(changed) and self.layout.is_system:
            systemctl("daemon-reload")

    def renewal_file(self, acme: Acme | None) -> dict[Path, File | None]:
        """The renewal file, where it does not yet renew our way. `certbot reconfigure` is newer than Debian 12."""
        current = read(self.renewal)
        if not self.name or not isinstance(current, File):
            return {}
        if acme is None:
            method = [line for line in _lines(current.text) if not line.startswith("autorenew")] + ["autorenew = False"]
        elif acme.dns_plugin:
            method = [f"authenticator = dns-{acme.dns_plugin}"]
            if acme.dns_credentials:
                method.append(f"dns_{acme.dns_plugin.replace('-', '_')}_credentials = {self.credentials}")
        else:
            method = ["authenticator = webroot", f"webroot_path = {self.layout.webroot},"]
        text = _HOOK.sub("", current.text) if acme and self.harmful_hooks() else current.text
        if text == current.text and sorted(method) == sorted(_lines(text)):
            return {}
        text = re.sub(r"^\[\[webroot_map\]\]\n([^\[\n].*\n)*", "", _METHOD.sub("", text), flags=re.M)
        text = text.replace("[renewalparams]\n", "\n".join(["[renewalparams]", *method, ""]))
        return {self.renewal: File(text, current.mode)}

    def harmful_hooks(self) -> list[str]:
        """Hooks that freed port 80 for certbot's own web server. Our renewals need nginx to keep running."""
        text = self.renewal.read_text() if self.exists() else ""
        hooks = [hook.strip() for hook in _HOOK.findall(text)]
        return hooks if "authenticator = standalone" in text or _STOPS_NGINX.search("\n".join(hooks)) else []

    def shared_harmful_hooks(self) -> list[Path]:
        """The same in files that apply to every certificate, and that are not ours to change."""
        paths = [self.layout.letsencrypt / "cli.ini", *self.layout.letsencrypt.glob("renewal-hooks/pre/*")]
        return [path for path in paths if path.is_file() and _STOPS_NGINX.search(path.read_text(errors="replace"))]

    def renew_command(self) -> list[str]:
        return [*self._command("renew"), "--quiet"]

    def delete(self) -> None:
        run(*self._command("delete"), timeout=300)

    def _command(self, verb: str) -> list[str]:
        root = self.layout.root
        return [
            *(program() or "certbot", verb, "--non-interactive", "--cert-name", self.name),
            *("--config-dir", str(self.layout.letsencrypt)),
            *("--work-dir", str(root / "var/lib/letsencrypt"), "--logs-dir", str(root / "var/log/letsencrypt")),
        ]


def _lines(renewal: str) -> list[str]:
    return [found[0].strip() for found in _METHOD.finditer(renewal)]


def _authorities(bundle: str) -> str:
    text = pem(bundle)
    try:
        ssl.create_default_context(cadata=text)
    except (ssl.SSLError, TypeError, ValueError) as error:
        raise SparkedgeError("edge_nginx_acme_ca_bundle holds no certificate in PEM.") from error
    return text


def is_staging(directory: str) -> bool:
    return "staging" in directory


def refuse_examples(acme: Acme, names: Sequence[str]) -> None:
    """Let's Encrypt refuses the domains of documentation, and its error would be taken for a closed port."""
    example = r"(.*[.@])?example\.(com|net|org)"
    if re.fullmatch(example, acme.email.lower()):
        raise SparkedgeError(f"edge_nginx_acme_email is still the example, {acme.email}. Give yours, or leave it out.")
    for name in (name for name in names if re.fullmatch(example, name)):
        raise SparkedgeError(f"The edge's name is still the example, {name}. Set edge_nginx_domain to yours.")


def program() -> str:
    return shutil.which("certbot", path=os.pathsep.join([*os.get_exec_path(), *OTHER_FOLDERS])) or ""


def renewal_timer(layout: Layout) -> str:
    """The one that came with certbot, or else ours."""
    if not (layout.is_system and program()):
        return TIMERS[0]
    states = {timer: attempt("systemctl", "is-enabled", timer).stdout.strip() for timer in TIMERS[:-1]}
    return next((timer for state in ("enabled", "disabled") for timer in states if states[timer] == state), TIMERS[-1])
