"""The views of where the endpoint's identity is: on the edges, and on hosts that were edges."""

from __future__ import annotations

from contextlib import suppress

from ansible.errors import AnsibleError

from ..module_utils._shared.model.wire import Wire
from ._rollout import Rollout


class Edges(Rollout):
    def former_edges(self) -> list[str]:
        """The hosts that the Sparks remember as edges, or that are Sparks with an edge's files, and are no edge now."""
        sparks = [host for host, known in self._known().items() if known["has_site"] or known["has_keys"]]
        return [host for host in dict.fromkeys([*self._remembered(), *sparks]) if host not in self._edges()]

    def has_had_an_edge(self) -> bool:
        return bool(self._remembered()) or self._is_of_earlier_release()

    def makes_first_key(self) -> bool:
        """Not where clients may have the engines' key already."""
        with suppress(AnsibleError):  # A key that this run cannot read is still a key that is set.
            given = [
                self._of_host(host)(name)
                for host in self._own("spark_vllm_hosts")
                for name in ("spark_vllm_api_key", "spark_vllm_take_over")
            ]
            return not (any(str(value or "").strip() for value in given) or self._is_of_earlier_release())
        return False

    def retirements(self) -> list[Wire]:
        """The former edges to take the site off, once every edge serves. Those whose keys have moved lose them."""
        served = self._served()
        if self.failed_hosts() or set(served) != set(self._edges()):
            return []
        if not served:  # No firewall keeps a Spark's own nginx from its engines.
            sites = [host for host, known in self._known().items() if known["has_site"] and host in self._remembered()]
            return [{"host": host, "has_moved": False, "spared": []} for host in sites if self._staged()]
        asked = [self._of_host(host)("__edge_nginx_asked")["results"] for host in served]
        moved = set.intersection(*({one["item"] for one in results if "keyring" in one} for results in asked))
        # One machine may stand in the inventory under its old name and its new one.
        spared = [result["generation"] for result in served.values()]
        hosts = [host for host in self.former_edges() if host in self._own("groups")["all"]]
        return [{"host": host, "has_moved": host in moved, "spared": spared} for host in hosts]

    def edges_to_remember(self) -> list[str] | None:
        """A former edge is forgotten once its site is off, or once it has left the inventory and the edges serve."""
        served = self._served()
        is_unknown = self._is_of_earlier_release() and not self._own("__spark_vllm_key_is_new")
        if not served and (is_unknown or not self._staged()):
            return None
        gone = set()
        if served and set(served) == set(self._edges()):
            retired = [one for one in self._results("__sparkedge_retired") if not one.get("unreachable")]
            gone = {one["item"]["host"] for one in retired if not one.get("failed")}
            if set(self._staged()) == set(self._own("spark_vllm_hosts")):  # so every firewall has shut it out
                gone |= set(self._remembered()) - set(self._own("groups")["all"])
        return sorted({*self._remembered(), *self.former_edges(), *served} - gone)

    def _edges(self) -> list[str]:
        return list(self._own("spark_vllm_edge_hosts") or ())

    def _served(self) -> dict[str, Wire]:
        """The edges that this run has brought up to date."""
        hosts = [host for host in self._edges() if self._of_host(host)("edge_nginx_summary")]
        return {} if self.failed_hosts() else self._from(hosts, "__edge_nginx_site")

    def _known(self) -> dict[str, Wire]:
        return {one["item"]: one["edges"] for one in self._survey() if "edges" in one}

    def _remembered(self) -> list[str]:
        return list(dict.fromkeys(name for known in self._known().values() for name in known["names"] or ()))

    def _is_of_earlier_release(self) -> bool:
        return bool(self._found().routes()) and all(known["names"] is None for known in self._known().values())
