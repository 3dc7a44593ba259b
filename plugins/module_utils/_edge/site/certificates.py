"""Reading a certificate, and judging one that the user supplies."""

from __future__ import annotations

import hashlib
import ipaddress
import re
import ssl
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..._shared.errors import SparkedgeError
from ..._shared.process import attempt
from .settings import Supplied
from .transaction import File

WARNING_DAYS = 14


@dataclass(frozen=True)
class Certificate:
    names: frozenset[str]
    starts: float
    expires: float

    @property
    def days_left(self) -> int:
        return int((self.expires - time.time()) // 86400)

    def is_running_out(self, is_renewed: bool) -> bool:
        """certbot renews with a third of the lifetime left, which for a short one is under the usual warning."""
        lifetime = self.expires - self.starts if is_renewed else float("inf")
        return self.expires - time.time() < min(WARNING_DAYS * 86400, lifetime / 4)

    def covers(self, name: str) -> bool:
        return bool(self.names & {name, "*." + name.partition(".")[2]})


def pem(text_or_path: str, shown_as: str = "") -> str:
    if "-----BEGIN " in text_or_path:
        return text_or_path + "\n"
    try:
        return Path(text_or_path).read_text(encoding="ascii", errors="ignore")
    except OSError as error:
        raise SparkedgeError(f"Cannot read {shown_as or text_or_path} on the edge: {error.strerror}.") from error


def first_certificate(text: str) -> str:
    found = re.search(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", text, re.DOTALL)
    return f"{found[0]}\n" if found else ""


def leaf(chain: str) -> bytes:
    """The first certificate of a chain, as it appears on the wire."""
    return ssl.PEM_cert_to_DER_cert(first) if (first := first_certificate(chain)) else b""


def describe(chain: str) -> Certificate:
    result = attempt("openssl", "x509", "-noout", "-dates", "-ext", "subjectAltName", stdin=chain)
    dates = re.findall(r"(?m)^not(?:Before|After)=(.*)", result.stdout)
    if not dates:
        raise SparkedgeError(f"openssl cannot read the certificate: {result.stderr.strip()[:200]}")
    names = re.findall(r"dns:([^,\s]+)", result.stdout.lower())
    names += [str(ipaddress.ip_address(each)) for each in re.findall(r"IP Address:([\dA-F:.]+)", result.stdout)]
    return Certificate(frozenset(names), *map(ssl.cert_time_to_seconds, dates))


def is_usable(pair: Sequence[str]) -> bool:
    """Whether nginx could load the files of a chain and its key."""
    chain, key = pair
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(chain, key, password="")
    except OSError:
        return False
    return True


def check_supplied(supplied: Supplied, names: Sequence[str]) -> None:
    chain = pem(supplied.chain)
    with tempfile.NamedTemporaryFile("w") as pair:
        pair.write(f"{chain}\n{pem(supplied.key, 'the file in edge_nginx_certificate_key')}")
        pair.flush()
        if not is_usable([pair.name] * 2):
            raise SparkedgeError(
                "edge_nginx_certificate and edge_nginx_certificate_key are not a pair. Give the server's certificate "
                "followed by its chain, and its own key with no passphrase, both in PEM."
            )
    certificate = describe(chain)
    if certificate.days_left < 0:
        raise SparkedgeError(
            f"edge_nginx_certificate expired on {time.strftime('%F', time.gmtime(certificate.expires))}."
        )
    for name in names:
        if not certificate.covers(name):
            held = ", ".join(sorted(certificate.names)) or "no name (it has no subjectAltName)"
            raise SparkedgeError(f"edge_nginx_certificate is for {held}, not for {name}.")


def place_supplied(supplied: Supplied, folder: Path) -> tuple[list[str], dict[Path, File]]:
    """The paths of chain and key, and the files to write. A path is used in place, for its owner to renew."""
    # Named by content, so that a new pair never overwrites the one in use.
    stem = hashlib.sha256((supplied.chain + supplied.key).encode()).hexdigest()[:12]
    paths, files = [], {}
    for given, suffix, mode in ((supplied.chain, "crt", 0o644), (supplied.key, "key", 0o600)):
        if "-----BEGIN " in given:
            files[folder / f"{stem}.{suffix}"] = File(pem(given), mode)
            paths.append(str(folder / f"{stem}.{suffix}"))
        else:
            paths.append(given)
    return paths, files
