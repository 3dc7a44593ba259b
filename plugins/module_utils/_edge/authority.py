"""The edge's own certificate authority, for a network with no public name. It can vouch for the edge's names alone."""

from __future__ import annotations

import secrets
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .._process import attempt, run
from .certificates import WARNING_DAYS, describe, first_certificate
from .layout import Layout
from .network import is_address
from .transaction import File, read

AUTHORITY_DAYS = 3650
SERVER_DAYS = 90
RENEW_DAYS = 30


def files(layout: Layout, names: Sequence[str]) -> dict[Path, File]:
    """What the three files should hold. A key shares a file with its certificate, so that both change in one step."""
    authority = _text(layout.authority_with_key)
    usable = bool(authority) and describe(authority).days_left >= WARNING_DAYS
    server = _text(layout.local_certificate)
    if not (usable and _is_current(server, names) and _vouches(authority, server)):
        server = _server(authority, names) if usable else ""
        if not (server and _vouches(authority, server)):
            authority = _authority(names)
            server = _server(authority, names)
    return {
        layout.authority_with_key: File(authority, 0o600),
        layout.authority: File(first_certificate(authority)),
        layout.local_certificate: File(server, 0o600),
    }


def renewed(layout: Layout, names: Sequence[str]) -> File:
    """The server's certificate, new if it is due. Only a run replaces the authority, since somebody has to be told."""
    server = _text(layout.local_certificate)
    return File(server if _is_current(server, names) else _server(_text(layout.authority_with_key), names), 0o600)


def how_to_trust(path: object) -> list[str]:
    return [
        f"curl:        --cacert {path}",
        f"Python SDKs: export SSL_CERT_FILE={path}",
        f"Node.js:     export NODE_EXTRA_CA_CERTS={path}",
        f"Ubuntu:      sudo cp {path} /usr/local/share/ca-certificates/sparkedge.crt && sudo update-ca-certificates",
        f"macOS:       sudo security add-trusted-cert -d -k /Library/Keychains/System.keychain {path}",
        f"Windows:     certutil -addstore Root {path}",
    ]


def _text(path: Path) -> str:
    return file.text if isinstance(file := read(path), File) else ""


def _is_current(server: str, names: Sequence[str]) -> bool:
    found = describe(server) if server else None
    return found is not None and found.names == set(names) and found.days_left >= RENEW_DAYS


def _vouches(authority: str, server: str) -> bool:
    with tempfile.NamedTemporaryFile("w") as trusted:
        trusted.write(first_certificate(authority))
        trusted.flush()
        # A wrong clock is no reason to replace what the clients trust.
        return not attempt("openssl", "verify", "-no_check_time", "-CAfile", trusted.name, stdin=server).returncode


def _authority(names: Sequence[str]) -> str:
    addresses = [name for name in names if is_address(name)]
    masks = ["ffff:" * 7 + "ffff" if ":" in address else "255.255.255.255" for address in addresses]
    # A kind of name that the constraints do not mention would be free.
    constraints = [
        *(f"permitted;DNS:{name}" for name in [name for name in names if name not in addresses] or ["invalid"]),
        *(f"permitted;IP:{address}/{mask}" for address, mask in zip(addresses, masks)),
        *([] if addresses else ["excluded;IP:0.0.0.0/0.0.0.0", "excluded;IP:::/::"]),
    ]
    return _issue(
        f"sparkedge authority {secrets.token_hex(4)}",
        AUTHORITY_DAYS,
        "basicConstraints = critical,CA:TRUE,pathlen:0\nkeyUsage = critical,keyCertSign\n"
        f"nameConstraints = critical,{','.join(constraints)}",
    )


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
        config, key, signer = (Path(folder, name) for name in ("openssl.cnf", "key.pem", "signer.pem"))
        config.write_text(
            f"[req]\nprompt = no\ndistinguished_name = subject\n[subject]\nCN = {subject}\n"
            f"[extensions]\nsubjectKeyIdentifier = hash\nextendedKeyUsage = serverAuth\n{extensions}\n"
        )
        signer.write_text(authority)
        new_key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", str(key))
        request = run("openssl", "req", "-new", "-config", str(config), *new_key)
        certificate = run(
            *("openssl", "x509", "-req", "-days", str(days), "-set_serial", f"0x{secrets.token_hex(16)}"),
            *("-extfile", str(config), "-extensions", "extensions"),
            *(("-CA", str(signer)) if authority else ("-signkey", str(key))),
            stdin=request,
        )
        return key.read_text() + certificate
