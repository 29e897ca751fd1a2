# SPDX-License-Identifier: Apache-2.0
"""The lab's three etcd members, which run on the host."""

import json
from collections.abc import Iterable

from . import host, network, paths, processes
from .errors import LabError
from .waiting import wait_until

MEMBERS = (1, 2, 3)
_PROGRAMS = paths.CACHE / "etcd/usr/bin"


def _name(member: int) -> str:
    return f"etcd{member}"


def _peer_url(member: int) -> str:
    return f"http://127.0.0.1:{member}2380"


def endpoint(member: int) -> str:
    return f"{network.CLUSTER.host_address}:{member}2379"


def _running() -> list[int]:
    return [member for member in MEMBERS if processes.is_running(_name(member))]


def etcdctl_command(members: Iterable[int] = MEMBERS) -> list[str]:
    endpoints = ",".join(map(endpoint, members))
    return [*network.INSIDE, f"ETCDCTL_ENDPOINTS={endpoints}", str(_PROGRAMS / "etcdctl")]


def _serves(member: int) -> bool:
    try:
        host.run(*etcdctl_command([member]), "--command-timeout=1s", "get", "/")
    except LabError:
        return False
    return True


def launch(members: Iterable[int] = MEMBERS, *options: str) -> None:
    """Starts those that are not running, without waiting for them."""
    cluster = ",".join(f"{_name(member)}={_peer_url(member)}" for member in MEMBERS)
    for member in set(members) - set(_running()):
        name, client_url = _name(member), f"http://{endpoint(member)}"
        processes.start(name, [
            *network.INSIDE, _PROGRAMS / "etcd", "--name", name, "--logger", "zap",
            "--data-dir", paths.STATE / name, "--initial-cluster", cluster,
            "--listen-client-urls", client_url, "--advertise-client-urls", client_url,
            "--listen-peer-urls", _peer_url(member),
            "--initial-advertise-peer-urls", _peer_url(member), *options,
        ], paths.LOGS / f"{name}.log")


def start(members: Iterable[int] = MEMBERS, *options: str) -> None:
    """Returns once every running member serves, provided that they are a majority."""
    launch(members, *options)
    running = _running()
    if len(running) > len(MEMBERS) / 2:
        wait_until(lambda: all(map(_serves, running)), "etcd to serve")


def stop(members: Iterable[int] = MEMBERS) -> None:
    """As in a crash: a leader hands nothing over."""
    for member in members:
        processes.kill(_name(member))


def _get(*words: str) -> str:
    return host.run(*etcdctl_command(_running()), "get", *words)


def revision() -> int:
    """Rises by one with each commit that changes a key."""
    return int(json.loads(_get("/", "--write-out=json"))["header"]["revision"])


def keys(prefix: str) -> list[str]:
    return _get("--prefix", "--keys-only", prefix).split()


def values(prefix: str) -> str:
    return _get("--prefix", "--print-value-only", prefix)
