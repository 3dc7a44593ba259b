"""The fabric, on sysfs trees laid out as owners describe a Spark's. None was taken from real hardware."""

import json
from dataclasses import asdict

import pytest
import yaml

from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.host import fabric, netplan
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.host.group import Node, group_problems
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.host.links import read_links

CONNECTX = [
    ("0000:01:00.0", "enp1s0f0np0", "rocep1s0f0"),
    ("0000:01:00.1", "enp1s0f1np1", "rocep1s0f1"),
    ("0002:01:00.0", "enP2p1s0f0np0", "roceP2p1s0f0"),
    ("0002:01:00.1", "enP2p1s0f1np1", "roceP2p1s0f1"),
]
LAN = {"enP7s7": ["192.168.0.50/24"]}
BOTH = {**LAN, "enp1s0f1np1": ["10.10.0.1/24"], "enP2p1s0f1np1": ["10.10.1.1/24"]}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def build(root, cabled="1", mtu=9000, functions=CONNECTX):
    """A Spark with a cable in the QSFP port `cabled`."""
    for folder in ("sys/class/net", "sys/class/infiniband", "dev/infiniband"):
        (root / folder).mkdir(parents=True)
    write(root / "proc/meminfo", "MemTotal: 9 kB\nMemAvailable: 8 kB\nCmaTotal: 4 kB\nCmaFree: 3 kB")
    write(root / "proc/net/route", "enP7s7\t00000000\t0100A8C0\t0003\t0\t0\t100\t00000000\t0\t0\t0")
    for slot, interface, device in [*functions, ("0007:01:00.0", "enP7s7", None)]:
        pci = root / "sys/devices" / slot
        up = not device or slot[-1] == cabled
        write(pci / "net" / interface / "mtu", mtu if device else 1500)
        write(pci / "net" / interface / "carrier", int(up))
        (root / "sys/class/net" / interface).symlink_to(pci / "net" / interface)
        if device:
            write(pci / "infiniband" / device / "ports/1/state", "4: ACTIVE" if up else "1: DOWN")
            (pci / "infiniband" / device / "device").symlink_to(pci)
            (root / "sys/class/infiniband" / device).symlink_to(pci / "infiniband" / device)
    return root


def describe(root, addresses=BOTH, interface=None, address=None):
    return fabric.describe_port(fabric.choose_port(read_links(addresses, root), interface, address), address, root)


def test_both_halves_of_the_cabled_port_are_used(tmp_path):
    found = describe(build(tmp_path))
    assert found.env == {
        "VLLM_HOST_IP": "10.10.0.1",
        "GLOO_SOCKET_IFNAME": "enp1s0f1np1",
        "NCCL_SOCKET_IFNAME": "=enp1s0f1np1",
        "NCCL_IB_HCA": "=rocep1s0f1,roceP2p1s0f1",
    }
    assert found.twins == [fabric.Twin("enP2p1s0f1np1", "10.10.1.1", 9000)]
    assert found.warnings == []


def test_a_fabric_is_read_back_from_a_registered_result(tmp_path):
    found = describe(build(tmp_path))
    result = json.loads(json.dumps({**asdict(found), "changed": False, "failed": False}))
    del result["warnings"]
    assert result["twins"] == [{"interface": "enP2p1s0f1np1", "address": "10.10.1.1", "mtu": 9000}]
    assert fabric.Fabric.from_wire(result) == found


def test_devices_named_mlx5_on_the_other_port(tmp_path):
    functions = [(slot, interface, f"mlx5_{number}") for number, (slot, interface, _) in enumerate(CONNECTX)]
    addresses = {"enp1s0f0np0": ["169.254.3.4/16", "10.10.0.2/24"], "enP2p1s0f0np0": ["10.10.1.2/24"]}
    found = describe(build(tmp_path, cabled="0", functions=functions), addresses)
    assert (found.address, found.roce_devices) == ("10.10.0.2", ["mlx5_0", "mlx5_2"])


@pytest.mark.parametrize("twin", [[], ["10.10.0.9/24"]], ids=["no address", "same subnet"])
def test_a_twin_without_a_subnet_of_its_own_is_left_out(tmp_path, twin):
    found = describe(build(tmp_path, mtu=1500), {**BOTH, "enP2p1s0f1np1": twin})
    assert found.roce_devices == ["rocep1s0f1"]
    mtu, half = found.warnings
    assert "MTU 1500" in mtu
    assert "enP2p1s0f1np1 is the other half" in half


@pytest.mark.parametrize("hint", [{"interface": "enP7s7"}, {"address": "192.168.0.50"}, {"address": "192.168.0.50/24"}])
def test_a_hint_chooses_an_ordinary_network(tmp_path, hint):
    found = describe(build(tmp_path), **hint)
    assert (found.interface, found.roce_devices, found.env["NCCL_IB_DISABLE"]) == ("enP7s7", [], "1")


@pytest.mark.parametrize(
    ("hint", "message"),
    [
        ({"interface": "enp7s7"}, "Did you mean 'enP7s7'"),
        ({"address": "10.10.0.2"}, "does not have the address 10.10.0.2.*10.10.0.1 on enp1s0f1np1"),
        ({"address": "spark.local"}, "must be an IPv4 address"),
        ({"interface": "enP7s7", "address": "10.10.0.1"}, "enP7s7 does not have"),
    ],
)
def test_a_wrong_hint_is_explained(tmp_path, hint, message):
    with pytest.raises(SparkedgeError, match=message):
        describe(build(tmp_path), **hint)


def test_with_no_roce_and_no_hint_the_lan_is_not_guessed(tmp_path):
    with pytest.raises(SparkedgeError, match="no RoCE device"):
        describe(build(tmp_path, functions=[]), LAN)


def test_a_broken_kernel_means_tcp(tmp_path):
    write(build(tmp_path) / "proc/meminfo", "MemTotal: 9 kB\nMemAvailable: 8 kB\nCmaTotal: 0 kB\nCmaFree: 3 kB")
    assert "kho=off" in describe(tmp_path).why_tcp


def plan(root, addresses, interface=None):
    links = read_links(LAN, root)
    return netplan.plan_addresses(fabric.choose_port(links, interface), addresses, links, root), links


def test_addresses_are_written_once(tmp_path, programs):
    calls = programs("netplan")
    planned, links = plan(build(tmp_path, mtu=1500), ["10.10.0.1/24", " 10.10.1.1/24"])
    assert netplan.apply_addresses(planned, links, True, tmp_path)
    assert not (tmp_path / netplan.FILE).exists()
    assert netplan.apply_addresses(planned, links, False, tmp_path)
    assert not netplan.apply_addresses(planned, planned, False, tmp_path)
    assert calls.read_text() == "generate\napply\n"
    written = yaml.safe_load((tmp_path / netplan.FILE).read_text())["network"]["ethernets"]
    assert {name: (entry["addresses"], entry["mtu"]) for name, entry in written.items()} == {
        "enp1s0f1np1": (["10.10.0.1/24"], 9000),
        "enP2p1s0f1np1": (["10.10.1.1/24"], 9000),
    }


def test_a_file_that_netplan_rejects_does_not_stay(tmp_path, programs):
    programs("netplan", "Error in network definition", status=1)
    write(build(tmp_path) / netplan.FILE, "before")
    with pytest.raises(SparkedgeError, match="Error in network definition"):
        netplan.apply_addresses(*plan(tmp_path, ["10.10.0.1/24"]), False, tmp_path)
    assert (tmp_path / netplan.FILE).read_text() == "before\n"


@pytest.mark.parametrize(
    ("addresses", "interface", "message"),
    [
        (["10.10.0.1"], None, "prefix length"),
        (["10.10.0.1/24", "10.10.0.2/24"], None, "overlaps the subnet of enp1s0f1np1"),
        (["192.168.0.9/24"], None, "overlaps the subnet of enP7s7"),
        (["10.1.0.1/24", "10.2.0.1/24", "10.3.0.1/24"], None, "too many"),
        (["10.10.0.1/24"], "enP7s7", "default route"),
    ],
)
def test_addresses_that_would_do_harm_are_refused(tmp_path, addresses, interface, message):
    with pytest.raises(SparkedgeError, match=message):
        plan(build(tmp_path), addresses, interface)


SECOND = {"enp1s0f1np1": ["10.10.0.2/24"], "enP2p1s0f1np1": ["10.10.1.2/24"]}


def node(root, addresses=SECOND, interface=None, image_id="sha256:a", commit="c1", **spark):
    found = describe(build(root, **spark), addresses, interface)
    return Node(root.name, found, image_id, commit)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({}, None),
        ({"image_id": None}, None),
        ({"cabled": None}, "enp1s0f1np1 on b is down"),
        ({"addresses": {}}, "on b has no IPv4 address"),
        ({"mtu": 1500}, "MTUs differ: a has 9000, b has 1500"),
        ({"image_id": "sha256:b"}, "images differ"),
        ({"commit": "c2"}, "commits differ: a has c1, b has c2"),
        ({"addresses": BOTH}, "same fabric address"),
        ({"addresses": {**SECOND, "enp1s0f1np1": ["10.20.0.2/24"]}}, "not on one subnet"),
        ({"addresses": {**SECOND, "enP2p1s0f1np1": []}}, "RoCE devices differ: a has 2, b has 1"),
    ],
)
def test_each_fault_of_a_group_gets_one_message(tmp_path, second, expected):
    problems = group_problems([node(tmp_path / "a", BOTH), node(tmp_path / "b", **second)], {}, 2, False)
    assert [expected in problem for problem in problems] == ([True] if expected else [])


def test_tcp_needs_permission(tmp_path):
    nodes = [node(tmp_path / f"n{n}", {"enP7s7": [f"192.168.0.{n}/24"]}, "enP7s7") for n in (1, 2)]
    [problem] = group_problems(nodes, {}, 2, allow_tcp=False)
    assert "fall back to TCP" in problem
    assert "On n2: enP7s7 has no RoCE device" in problem
    assert group_problems(nodes, {}, 2, allow_tcp=True) == []


@pytest.mark.parametrize(
    ("config", "ranks", "sizes"),
    [
        ({"num_attention_heads": 9, "num_key_value_heads": 3}, 2, "1, 3"),
        ({"n_head": 12}, 2, None),
        ({"text_config": {"num_attention_heads": 16, "num_key_value_heads": 2}}, 4, None),
        ({"num_attention_heads": 24, "num_key_value_heads": 4}, 3, "1, 2, 4, 8"),
    ],
)
def test_heads_must_divide(config, ranks, sizes):
    problems = group_problems([], config, ranks, True)
    assert [f"of {sizes} would" in problem for problem in problems] == ([True] if sizes else [])
