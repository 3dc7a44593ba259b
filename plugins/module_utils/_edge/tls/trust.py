"""How a client comes to trust the edge's own authority."""

from __future__ import annotations

_FOLDER = "$HOME/.config/sparkedge"
# Of Debian and Ubuntu, of Fedora, and of macOS.
_PUBLIC_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem"
_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


def trust_settings(domain: str, authority: str) -> list[str]:
    """Shell lines to trust this certificate beside all that was trusted before."""
    saved, bundle = f'"{_FOLDER}/{domain}.crt"', f'"{_FOLDER}/bundle.pem"'
    return [
        f'mkdir -p "{_FOLDER}"',
        *(f"cat > {saved} <<'END'", *authority.splitlines(), "END"),
        # Each of the variables but Node's replaces the public authorities, so the bundle has to hold them.
        f'cat "{_FOLDER}"/*.crt $(ls {_PUBLIC_AUTHORITIES} 2>/dev/null | head -n 1) > {bundle}',
        *(f"export {name}={bundle}" for name in _VARIABLES),
    ]
