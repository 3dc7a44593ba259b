"""Our own nftables table. It decides who may reach an engine, and keeps traffic off one that is unproven or draining.

The chain accepts by default and names only our ports, the engines' own sockets and the fabric, so other rules, SSH and
the owner's services are left as they are.
"""

from __future__ import annotations

import re
import socket
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from ..._shared.files import write_atomic
from ..._shared.model.planned import port_pair
from ..._shared.model.waking import WAKE_PORT
from ..._shared.paths import RUNTIME
from ..._shared.process import attempt, run
from ..guard.cgroups import CGROUPS, Cgroup, find_container
from ..guard.incidents import record
from .engine import SERVING, known_engines
from .locks import locked
from .release import Group, find_release, load_release
from .settings import Settings
from .state import load_staged, load_state

TABLE = "inet sparkedge"
RULES_FILE = RUNTIME / "firewall.nft"
LISTING_FILE = RUNTIME / "firewall.listing"  # those rules as nft prints them
WAKE_MARKER = RUNTIME / "wake-server"  # exists before that port is opened
RENDEZVOUS_PORT = 29501  # vLLM's --master-port, which listens on every address
DOCKER_BRIDGE = re.compile(r"docker0|br-[0-9a-f]{12}")
REFUSE = "reject with tcp reset"
CGROUP_RULE = re.compile(r'^(?P<rule>.* socket cgroupv2 level \d+) "?(?P<path>[^" ]+)"? reject.*\n', re.MULTILINE)


def sync_firewall(settings: Settings) -> None:
    """Bring the table up to date."""
    with locked("firewall"):
        engines = known_engines()
        releases = list(map(load_release, {*load_state().current, *(engine.release for engine in engines)}))
        # A staged release has no claim on its port yet, but its ranks must be able to find each other.
        staged = filter(None, map(find_release, load_staged().releases))
        waking = {WAKE_PORT} if WAKE_MARKER.exists() else set()
        rules = render_rules(
            settings,
            ports={port for release in releases for port in port_pair(release.port)} | waking,
            inner={port for release in releases for port in release.inner_ports},
            serving={engine.port for engine in engines if engine.stage == SERVING} | waking,
            bridges=[name for _, name in socket.if_nameindex() if DOCKER_BRIDGE.fullmatch(name)],
            groups=[release.group for release in (*releases, *staged) if release.group],
            cgroups=list(filter(None, (find_container(engine.container_id) for engine in engines))),
        )
        if not (LISTING_FILE.exists() and RULES_FILE.exists() and RULES_FILE.read_text() == rules and _is_intact()):
            _load(rules)


def repair_firewall() -> None:
    """Put our last rules back where something else has changed them. It needs no other record, which may be damaged."""
    with locked("firewall"):
        if not _is_intact():
            _load(RULES_FILE.read_text())


def is_firewall_intact() -> bool:
    with locked("firewall"):
        return _is_intact()


def remove_firewall() -> None:
    LISTING_FILE.unlink(missing_ok=True)
    if _listing():
        run("nft", "delete", "table", *TABLE.split())


def render_rules(
    settings: Settings,
    ports: set[int],
    serving: set[int],
    bridges: Sequence[str],
    groups: Sequence[Group],
    cgroups: Sequence[Cgroup],
    inner: Collection[int] = (),
) -> str:
    """The engines on the `inner` ports have no key, so only root on this host reaches them, as the relay does."""
    callers = {
        "iifname": [f'"{name}"' for name in ("lo", *bridges)],
        "ip saddr": [network for network in settings.allowed_networks if ":" not in network],
        "ip6 saddr": [network for network in settings.allowed_networks if ":" in network],
    }
    chains = {
        "input": [
            "type filter hook input priority filter; policy accept;",
            *([f"tcp dport {_set(ports)} jump engines"] if ports else []),
            *([f'iifname != "lo" tcp dport {_set(inner)} tcp flags & (syn | ack) == syn {REFUSE}'] if inner else []),
            *_fabric_rules(groups, settings.ssh_ports),
            *(_close_the_rest(cgroup) for cgroup in cgroups if (cgroup.path / "cgroup.controllers").exists()),
        ],
        "engines": [
            'iifname "lo" ip daddr 127.0.0.1 accept',
            # Only new connections are turned away, so a draining engine finishes its streams.
            *(
                [f"tcp dport {_set(ports - serving)} tcp flags & (syn | ack) == syn {REFUSE}"]
                if ports - serving
                else []
            ),
            *(f"{match} {_set(values)} accept" for match, values in callers.items() if values),
            f"meta l4proto tcp {REFUSE}",
        ],
    }
    if inner:
        chains["output"] = [
            "type filter hook output priority filter; policy accept;",
            f'oifname "lo" tcp dport {_set(inner)} tcp flags & (syn | ack) == syn meta skuid != 0 {REFUSE}',
        ]
    body = "".join(
        f"  chain {name} {{\n" + "".join(f"    {rule}\n" for rule in rules) + "  }\n" for name, rules in chains.items()
    )
    # Declared before it is deleted, so that one transaction works whether or not the table exists.
    return f"table {TABLE}\ndelete table {TABLE}\ntable {TABLE} {{\n{body}}}\n"


def _fabric_rules(groups: Sequence[Group], ssh_ports: Sequence[int]) -> list[str]:
    """Ranks talk with no authentication, on ports chosen at random."""
    if not groups:
        return []
    interfaces = _set(f'"{name}"' for group in groups for name in group.interfaces)
    members = _set(address for group in groups for address in group.addresses)
    own = _set(group.addresses[group.rank] for group in groups)
    return [
        'iifname "lo" accept',
        f"iifname {interfaces} ip saddr {members} accept",
        f"tcp dport {_set(ssh_ports)} accept",
        "ct state established,related accept",
        f"iifname {interfaces} drop",
        f"ip daddr {own} drop",
        f"tcp dport {RENDEZVOUS_PORT} {REFUSE}",
    ]


def _close_the_rest(cgroup: Cgroup) -> str:
    """By a socket's owner and not by its port, so one that the engine opens later is closed from its first moment."""
    level, path = len(cgroup.path.relative_to(cgroup.hierarchy).parts), cgroup.path.relative_to(CGROUPS)
    return f'iifname != "lo" ct state new socket cgroupv2 level {level} "{path}" reject'


def _set(items: Iterable[object]) -> str:
    return "{ " + ", ".join(sorted({str(item) for item in items})) + " }"


def _load(rules: str) -> None:
    was_intact = _is_intact()
    # With no listing, nothing counts as changed: a program that ends right here raises no false alarm.
    LISTING_FILE.unlink(missing_ok=True)
    # nft refuses a cgroup whose container has ended.
    rules = CGROUP_RULE.sub(lambda line: line[0] if (CGROUPS / line["path"]).exists() else "", rules)
    run("nft", "--file", "-", stdin=rules)
    write_atomic(RULES_FILE, rules)
    write_atomic(LISTING_FILE, _listing())
    if not was_intact:
        with suppress(OSError):  # a full disk
            record("firewall", TABLE, "Something else changed or removed the engines' firewall rules. They are back.")


def _is_intact() -> bool:
    return not LISTING_FILE.exists() or LISTING_FILE.read_text() == _listing()


def _listing() -> str:
    """The rules that the kernel has now. Empty where there is no table."""
    # A cgroup shows by its number once its container has ended, which is no change to the rules.
    return CGROUP_RULE.sub(r"\g<rule>\n", attempt("nft", "list", "table", *TABLE.split()).stdout)
