"""The programs that the edge needs, and which of them apt has to bring."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from .._shared.process import attempt
from .site import nginx
from .site.plan import Survey, refuse
from .site.settings import Acme
from .tls import certbot

OLDEST_NGINX = (1, 20)
OS_RELEASE = Path("/etc/os-release")
RELEASES_WITH_OLDER_NGINX = r"(?m)^VERSION_CODENAME=(buster|bullseye|bionic|focal|jammy)$"


def refuse_old_nginx() -> None:
    """Judges the nginx that apt would install too, so that a bare host is refused before any Spark has changed."""
    version = nginx.version()
    if not version:
        offer = re.search(r"Candidate: (?:\d+:)?(\d+)\.(\d+)", attempt("apt-cache", "policy", "nginx").stdout)
        # A new host may have no package lists yet.
        is_old = OS_RELEASE.is_file() and re.search(RELEASES_WITH_OLDER_NGINX, OS_RELEASE.read_text())
        version = tuple(map(int, offer.groups())) if offer else (1, 18) if is_old else OLDEST_NGINX
    if version < OLDEST_NGINX:
        refuse(["This host's nginx is older than 1.20. Use Debian 12, Ubuntu 24.04 or later, or nginx.org's packages."])


def missing_packages(survey: Survey) -> list[str]:
    tls = survey.settings.tls
    missing = [program for program in ("nginx", "openssl", "logrotate") if not shutil.which(program)]
    if isinstance(tls, Acme) and not certbot.program():
        missing.append("certbot")
    if survey.settings.routed and not nginx.has_njs(survey.tree):
        from_nginx_org = survey.installed and not survey.layout.config.with_name("modules-enabled").is_dir()
        missing.append("nginx-module-njs" if from_nginx_org else "libnginx-mod-http-js")
    if isinstance(tls, Acme) and tls.dns_plugin:
        missing += _dns_packages(f"dns-{tls.dns_plugin}")
    if missing and not shutil.which("apt-get"):
        refuse([f"The edge has no apt. Install these by hand: {', '.join(missing)}."])
    return missing


def _dns_packages(plugin: str) -> list[str]:
    package, program = f"python3-certbot-{plugin}", certbot.program()
    if not program:
        return [package]
    from_apt = Path(program).resolve() == Path("/usr/bin/certbot")
    # certbot takes a second to list its plugins, so it is asked only about one that apt did not bring.
    if from_apt and attempt("dpkg-query", "--show", "--showformat=${db:Status-Status}", package).stdout == "installed":
        return []
    if f"{plugin}\n" in attempt(program, "plugins").stdout:
        return []
    if not from_apt:
        refuse([f"{program} is not from apt, and lacks a plugin. Install certbot-{plugin} beside it, by snap or pip."])
    return [package]
