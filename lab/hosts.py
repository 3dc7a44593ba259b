"""Create, reboot and remove the lab's hosts."""

from __future__ import annotations

import io
import json
import shutil
import tarfile
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

import docker
import yaml
from docker.models.containers import Container

from lab import daemon, downloads, registry, ssh
from lab.cache import contents
from lab.gb10 import weights
from lab.images import host_image
from lab.system import CHECKOUT, SOURCE, STATE, LabError, locked, say, wait_for
from lab.topology import CA, CLIENT, HOSTS, LABEL, LAPTOP, MIRROR, NETWORKS, REGISTRY, SERVICES, USER, Host, dns_records

_FILES = SOURCE / "files"
_ROOTS = "/usr/local/share/ca-certificates/lab.crt"


def up(hosts: Iterable[Host]) -> None:
    """Create what is missing of these hosts and of the services that all hosts need."""
    daemon.start()
    engine = daemon.connect()
    with locked("networks"):
        _create_networks(engine)
        ssh.write_config()
    wanted = {*SERVICES, *hosts}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: _ensure(engine, host), wanted))
        list(pool.map(_trust_authority, wanted - {MIRROR, CA}))


def remove(hosts: Iterable[Host]) -> None:
    if daemon.address() is None:
        return
    engine = daemon.connect()
    for host in hosts:
        if container := _find(engine, host):
            ssh.disconnect(host)
            container.remove(force=True, v=True)


def down() -> None:
    """Remove the whole lab, and keep the builds."""
    remove(reversed(HOSTS.values()))
    if daemon.address() is not None:
        for network in daemon.connect().networks.list(filters={"label": LABEL}):
            network.remove()
    daemon.stop()
    shutil.rmtree(STATE, ignore_errors=True)


def restart(host: Host) -> None:
    """Reboot a host in good order, and wait until Ansible could log in again."""
    container = _running(host)
    ssh.disconnect(host)
    container.restart(timeout=90)
    _wait_for_boot(host)


def running() -> list[Host]:
    if daemon.address() is None:
        return []
    names = {container.name for container in daemon.connect().containers.list(filters={"label": LABEL})}
    return [host for host in HOSTS.values() if host.container in names]


def execute(host: Host, *command: str) -> str:
    """Run a command as root on a host and return its output."""
    status, output = _running(host).exec_run(list(command))
    assert isinstance(output, bytes)
    if status:
        raise LabError(f"{' '.join(command)} failed on {host.name}:\n{output.decode()}")
    return output.decode()


def _find(engine: docker.DockerClient, host: Host) -> Container | None:
    try:
        return engine.containers.get(host.container)
    except docker.errors.NotFound:
        return None


def _running(host: Host) -> Container:
    container = _find(daemon.connect(), host)
    if container is None or container.status != "running":
        raise LabError(f"{host.name} is not running: start it with `lab/ctl up {host.name}`")
    return container


def _create_networks(engine: docker.DockerClient) -> None:
    authority = _find(engine, CA)
    if authority is not None and authority.status == "exited":
        say("removing the hosts of a lab that was stopped, since Pebble's root did not outlive it")
        remove(HOSTS.values())
    for network in NETWORKS:
        name = f"{LABEL}-{network.name}"
        if not engine.networks.list(names=[name]):
            addresses = docker.types.IPAMConfig(pool_configs=[docker.types.IPAMPool(subnet=network.subnet)])
            engine.networks.create(name, internal=True, ipam=addresses, labels={LABEL: ""})


def _ensure(engine: docker.DockerClient, host: Host) -> None:
    with locked(f"host-{host.name}"):
        container = _find(engine, host)
        if container is not None and container.status == "running":
            return
        say(f"starting {host.name}")
        (container or _create(engine, host)).start()
        _wait_for_boot(host)


def _create(engine: docker.DockerClient, host: Host) -> Container:
    first = host.networks[0]
    container = engine.containers.create(
        host_image(engine, host.image),
        ["sh", "/etc/lab/boot.sh"],
        name=host.container,
        hostname=host.name,
        labels=[LABEL],
        environment={
            "LAB_INTERFACES": " ".join(f"{host.address(network)}={network.interface}" for network in host.networks),
            "LAB_GATEWAY": f"{first.prefix}.1",
            "LAB_DNS": MIRROR.address(first),
        },
        # Enough for systemd, nftables and an inner Docker; /proc/sys stays read-only.
        cap_add=["SYS_ADMIN", "NET_ADMIN", "SYS_NICE", "SYS_PTRACE"],
        security_opt=["seccomp=unconfined", "apparmor=unconfined"],
        cgroupns="private",
        sysctls={"net.ipv4.ip_forward": "0"},
        tmpfs={"/run": "exec,mode=755", "/run/lock": ""},
        shm_size="2g",
        stop_signal="SIGRTMIN+3",
        mounts=_mounts(host),
        network_mode="none",
    )
    engine.networks.get("none").disconnect(container)
    for network in host.networks:
        engine.networks.get(f"{LABEL}-{network.name}").connect(container, ipv4_address=host.address(network))
    _put(container, _files(host))
    return container


def _mounts(host: Host) -> list[docker.types.Mount]:
    if host.image == "spark":
        # overlay2 cannot stand on overlay2.
        return [docker.types.Mount(folder, None) for folder in ("/var/lib/docker", "/var/lib/containerd")]
    folders = {}
    if host == CLIENT:
        folders = {f"/usr/local/lib/python{downloads.HOST_PYTHON}/dist-packages": downloads.client_libraries()}
    if host == LAPTOP:
        folders = {"/opt/agents": downloads.coding_agents()}
    if host == MIRROR:
        folders = {
            "/srv/files/wheels": downloads.wheels(),
            "/srv/models": downloads.models(),
            "/srv/registry": registry.storage(),
            **{f"/srv/files/debian/{name}": downloads.debian_packages(name) for name in downloads.RELEASES},
        }
    return [docker.types.Mount(target, str(source), type="bind") for target, source in folders.items()]


def _files(host: Host) -> dict[str, bytes]:
    files = {
        "/etc/lab/boot.sh": (_FILES / "boot.sh").read_bytes(),
        f"/home/{USER}/.ssh/authorized_keys": ssh.public_key(),
    }
    if host in (MIRROR, CA) or host.gb10:
        own = dict(contents(_FILES / ("gb10" if host.gb10 else host.name)))
        units = [name for name in own if name.endswith(".service")]
        files |= {f"/etc/{'systemd/system' if name in units else 'lab'}/{name}": text for name, text in own.items()}
        files["/etc/systemd/system/multi-user.target.d/lab.conf"] = f"[Unit]\nWants={' '.join(units)}\n".encode()
    if host == MIRROR:
        files |= {"/etc/lab/dns.conf": dns_records().encode(), "/etc/lab/hub.py": (SOURCE / "hub.py").read_bytes()}
    if host.image == "spark":
        files["/etc/docker/daemon.json"] = json.dumps(_docker_settings(host)).encode()
    if host.gb10:
        files |= {f"/etc/lab/gb10/{name}": text for name, text in contents(SOURCE / "gb10")}
        profiles = (CHECKOUT / "roles/spark_vllm/profiles").glob("*.yml")
        shipped = {path.stem: yaml.safe_load(path.read_text()) for path in profiles}
        files[str(weights.PROFILES)] = json.dumps(shipped, default=str).encode()
    return files


def _docker_settings(host: Host) -> dict[str, object]:
    # A Docker inside a container can offer the host's network only.
    network = {"bridge": "none", "iptables": False, "ip-forward": False, "insecure-registries": [REGISTRY]}
    return {**network, "features": {"containerd-snapshotter": host.containerd_store}}


def _put(container: Container, files: Mapping[str, bytes]) -> None:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    container.put_archive("/", packed.getvalue())


def _succeeds(host: Host, script: str) -> bool:
    container = _find(daemon.connect(), host)
    return container is not None and container.status == "running" and not container.exec_run(["sh", "-c", script])[0]


def _wait_for_boot(host: Host) -> None:
    """Not for the end of the boot, which an engine's start may hold up for minutes."""
    units = ["systemd-user-sessions"]
    if host.image != "services":
        units.append("ssh")
    if host.image == "spark":
        units.append("docker")
    script = " && ".join(f"systemctl is-active {unit}" for unit in units)
    wait_for(lambda: _succeeds(host, script), f"{host.name} to boot")


def _trust_authority(host: Host) -> None:
    """Pebble makes a new root at each start, so no image can hold it."""
    if _succeeds(host, f"test -e {_ROOTS}"):
        return
    fetch = "cat /etc/lab/api.crt && curl -fsS --cacert /etc/lab/api.crt https://localhost:15000/roots/0"
    wait_for(lambda: _succeeds(CA, fetch), "the certificate authority")
    _put(_running(host), {_ROOTS: execute(CA, "sh", "-c", fetch).encode()})
    execute(host, "sh", "-c", f"cat {_ROOTS} >> /etc/ssl/certs/ca-certificates.crt")
