"""The role's variables, as people type them, turned into the host's settings."""

from __future__ import annotations

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network

from ..._shared.coerce import as_gib, as_int, as_list
from ..._shared.errors import SparkedgeError
from ..._shared.model.wire import Wire
from ..agent.settings import Settings

LIMITS = {  # each with its least value
    "drain_seconds": 0,
    "memory_wait_seconds": 0,
    "start_seconds": 1,
    "gate_seconds": 1,
    "hang_seconds": 10,
    "restart_limit": 0,
    "restart_delay_seconds": 0,
}
SSH_PORT = 22


def parse_settings(given: Wire, address: str, callers: Iterable[str], gpu: bool) -> Settings:
    allowed = [*callers, *as_list(given["allowed_networks"], "spark_vllm_allowed_networks")]
    return Settings(
        address=address,
        gpu=gpu,
        unified_memory=not given["vram_gib"],
        floor_gib=as_gib(given["floor_gib"], "spark_guard_floor_gib"),
        allowed_networks=_networks(allowed),
        ssh_ports=sorted({SSH_PORT, as_int(given["ssh_port"] or SSH_PORT, "ansible_port")}),
        budgets_gib=given.get("budgets_gib", 0.0),
        wake_seconds=as_int(given.get("wake_seconds", Settings.wake_seconds), "spark_vllm_wake_seconds", minimum=0),
        wake_requests=as_int(given.get("wake_requests", Settings.wake_requests), "spark_vllm_wake_requests", minimum=1),
        replicated=sorted(given.get("replicated", ())),
        **{name: as_int(given[name], f"spark_vllm_{name}", minimum=least) for name, least in LIMITS.items()},
    )


def _networks(texts: Iterable[object]) -> list[str]:
    """Merged, since nftables refuses a set whose ranges overlap."""
    try:
        networks = [ip_network(str(text).strip(), strict=False) for text in texts]
    except ValueError as error:
        raise SparkedgeError(f"spark_vllm_allowed_networks: {error}. Write each like 192.168.0.0/24.") from error
    version_4 = collapse_addresses(network for network in networks if isinstance(network, IPv4Network))
    version_6 = collapse_addresses(network for network in networks if isinstance(network, IPv6Network))
    return [*map(str, version_4), *map(str, version_6)]
