"""The edge's own certificate authority, for a network with no public name. Only the user has it replaced."""

from __future__ import annotations

import re
import secrets
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt, run
from ..site.certificates import describe, first_certificate, pem
from ..site.layout import Layout
from ..site.network import is_address, own_names
from ..site.settings import LOCAL, Settings
from ..site.transaction import File, read

AUTHORITY_DAYS = 3650
SERVER_DAYS = 90
RENEW_DAYS = 30
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_MAY_SIGN = (
    "basicConstraints = critical,CA:TRUE,pathlen:0\nkeyUsage = critical,keyCertSign\nnameConstraints = critical,"
)


def files(layout: Layout, names: Sequence[str], retired: str = "") -> dict[Path, File]:
    """What the three files should hold. A key shares a file with its certificate, so that both change in one step.

    `retired` is the ID of an authority to give up.
    """
    if not re.fullmatch(r"([\da-f]{8}|lost)?", retired):
        raise SparkedgeError(f"edge_nginx_replace_authority takes the present authority's ID. {how_to_replace(layout)}")
    authority = _authority(names) if is_due(layout, retired) else _required(layout)
    if foreign := [name for name in names if not can_vouch(authority, [name])]:
        raise SparkedgeError(
            f"The authority that your clients trust cannot vouch for {', '.join(foreign)}, so nothing was changed. "
            f"Keep to the names that the edge had. {how_to_replace(layout)}"
        )
    return {
        layout.authority_with_key: File(authority, 0o600),
        layout.authority: File(first_certificate(authority)),
        layout.local_certificate: _current_server(layout, authority, names),
    }


def renewed(layout: Layout, names: Sequence[str]) -> File:
    """The server's certificate, new if it is due."""
    return _current_server(layout, _required(layout), names)


def stored(layout: Layout) -> str:
    """The authority with its key, or nothing where that is missing or damaged."""
    text = _text(layout.authority_with_key)
    return text if _is_whole(text) else ""


def is_due(layout: Layout, retired: str) -> bool:
    """Whether the edge has never had an authority, or is to give up the one that it has."""
    return _own_identifier(layout) in ("", retired)


def can_vouch(authority: str, names: Sequence[str]) -> bool:
    with suppress(SparkedgeError):
        return bool(authority) and _vouches(authority, _server(authority, names))
    return False


def within_reach(layout: Layout, settings: Settings) -> tuple[Settings, list[str]]:
    """Without a name that the host has come by, as from DHCP, and that the authority does not cover. And warnings."""
    authority = stored(layout) if settings.tls_mode == LOCAL and not settings.keys_only else ""
    if not authority or is_due(layout, settings.replace_authority):
        return settings, []
    found = own_names(settings.listen_addresses)
    names = tuple(name for name in settings.names if name not in found or can_vouch(authority, [name]))
    if names in ((), settings.names):
        return settings, []
    warning = (
        f"The edge is served as {', '.join(names)}, but not as {', '.join(sorted({*settings.names} - {*names}))}, "
        f"for which the authority that your clients trust cannot vouch. {how_to_replace(layout)}"
    )
    return replace(settings, names=names), [warning]


def for_clients(layout: Layout) -> str:
    """The certificate that a client is to trust.

    Release 0.2.0 limited an authority to addresses, which opencode refuses. So such a one is written out again without
    that limit. Its name and key stay, and so the server's certificate is good under both.
    """
    authority = stored(layout)
    limits = attempt("openssl", "x509", "-noout", "-ext", "nameConstraints", stdin=authority).stdout
    if "IP:" not in limits.partition("Excluded")[0]:
        return first_certificate(authority) or pem(str(layout.authority))
    with tempfile.TemporaryDirectory(prefix="sparkedge-") as folder:
        config = _config(Path(folder), "", _MAY_SIGN + _permitted(re.findall(r"DNS:(\S+)", limits)))
        signing = ("-signkey", str(layout.authority_with_key), "-extfile", config, "-extensions", "extensions")
        return run("openssl", "x509", "-clrext", "-preserve_dates", *signing, stdin=authority)


def identifier(certificate: str) -> str:
    """That of an authority, from its own certificate or one that it has signed. Empty for anything else."""
    issuer = attempt("openssl", "x509", "-noout", "-issuer", stdin=certificate).stdout if certificate else ""
    return "".join(re.findall(r"sparkedge authority (\w+)", issuer))


def how_to_replace(layout: Layout) -> str:
    return (
        "For a new authority, which every client must then trust anew, run site.yml with "
        f"-e edge_nginx_replace_authority={_own_identifier(layout)}"
    )


def _own_identifier(layout: Layout) -> str:
    """Empty where the edge has never had an authority."""
    paths = [path for path in (layout.authority_with_key, layout.authority, layout.local_certificate) if path.exists()]
    return next(filter(None, (identifier(_text(path)) for path in paths)), "lost" if paths else "")


def _is_whole(text: str) -> bool:
    return bool(identifier(text)) and not attempt("openssl", "pkey", "-noout", stdin=text).returncode


def _required(layout: Layout) -> str:
    if authority := stored(layout):
        return authority
    raise SparkedgeError(
        f"{layout.authority_with_key} is missing or damaged, so the edge cannot renew its certificate. "
        f"To bring it back, run restore.yml. {how_to_replace(layout)}"
    )


def _text(path: Path) -> str:
    return file.text if isinstance(file := read(path), File) else ""


def _current_server(layout: Layout, authority: str, names: Sequence[str]) -> File:
    wanted = list(dict.fromkeys([*names, *(name for name in LOOPBACK_NAMES if can_vouch(authority, [name]))]))
    server = _text(layout.local_certificate)
    found = describe(server) if _is_whole(server) and _vouches(authority, server) else None
    is_current = found and found.names == set(wanted) and found.days_left >= RENEW_DAYS
    return File(server if is_current else _server(authority, wanted), 0o600)


def _vouches(authority: str, server: str) -> bool:
    with tempfile.NamedTemporaryFile("w") as trusted:
        trusted.write(first_certificate(authority))
        trusted.flush()
        # A wrong clock is no reason to replace what the clients trust.
        return not attempt("openssl", "verify", "-no_check_time", "-CAfile", trusted.name, stdin=server).returncode


def _authority(names: Sequence[str]) -> str:
    # Addresses are left free: DHCP changes them, and opencode refuses an authority that limits them.
    limits = _permitted([*(name for name in names if not is_address(name)), "local", "localhost"])
    return _issue(f"sparkedge authority {secrets.token_hex(4)}", AUTHORITY_DAYS, _MAY_SIGN + limits)


def _permitted(domains: Sequence[str]) -> str:
    return ",".join(f"permitted;DNS:{domain}" for domain in dict.fromkeys(domains))


def _server(authority: str, names: Sequence[str]) -> str:
    alternatives = ",".join(f"{'IP' if is_address(name) else 'DNS'}:{name}" for name in names)
    return _issue(
        "sparkedge server",
        SERVER_DAYS,
        "basicConstraints = CA:FALSE\nkeyUsage = critical,digitalSignature\n"
        f"authorityKeyIdentifier = keyid\nsubjectAltName = {alternatives}",
        authority,
    )


def _issue(subject: str, days: int, extensions: str, authority: str = "") -> str:
    """A new key and its certificate, signed by the authority or else by itself."""
    with tempfile.TemporaryDirectory(prefix="sparkedge-") as folder:
        config, key, signer = _config(Path(folder), subject, extensions), Path(folder, "key"), Path(folder, "signer")
        signer.write_text(authority)
        new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(key))
        request = run("openssl", "req", "-new", "-config", config, *new_key)
        certificate = run(
            *("openssl", "x509", "-req", "-days", str(days), "-set_serial", f"0x{secrets.token_hex(16)}"),
            *("-extfile", config, "-extensions", "extensions"),
            *(("-CA", str(signer)) if authority else ("-signkey", str(key))),
            stdin=request,
        )
        return key.read_text() + certificate


def _config(folder: Path, subject: str, extensions: str) -> str:
    (folder / "openssl.cnf").write_text(
        f"[req]\nprompt = no\ndistinguished_name = subject\n[subject]\nCN = {subject}\n"
        f"[extensions]\nsubjectKeyIdentifier = hash\nextendedKeyUsage = serverAuth\n{extensions}\n"
    )
    return str(folder / "openssl.cnf")
