# SPDX-License-Identifier: Apache-2.0
"""The lab's three etcd members, which run on the host or, for a benchmark, in the guests."""

import json
import shlex
import subprocess
import time
from collections.abc import Iterable

from . import host, network, paths, processes
from .errors import LabError
from .node import Node
from .settings import Settings
from .waiting import wait_until

MEMBERS = (1, 2, 3)
_STILL_S = 1.2
_PROGRAMS = paths.CACHE / "etcd/usr/bin"


def _name(member: int) -> str:
    return f"etcd{member}"


class _OnHost:
    def client_address(self, member: int) -> str:
        return network.CLUSTER.host_address

    def peer_address(self, member: int) -> str:
        return "127.0.0.1"

    def is_running(self, member: int) -> bool:
        return processes.is_running(_name(member))

    def start(self, member: int, words: list[str]) -> None:
        processes.start(_name(member), [*network.INSIDE, *words],
                        paths.LOGS / f"{_name(member)}.log")

    def kill(self, member: int) -> None:
        processes.kill(_name(member))


class _InGuests:
    """Member N runs on node N."""

    _PID = "$(cat /run/etcd.pid)"

    def client_address(self, member: int) -> str:
        return network.CLUSTER.address(member)

    peer_address = client_address

    def is_running(self, member: int) -> bool:
        node = Node(member)
        return node.is_running() and node.attempt(f"kill -0 {self._PID}").status == 0

    def start(self, member: int, words: list[str]) -> None:
        Node(member).run(f"{shlex.join(words)} </dev/null >>/var/log/lab/etcd.log 2>&1 & "
                         "echo $! >/run/etcd.pid")

    def kill(self, member: int) -> None:
        if self.is_running(member):
            Node(member).run(f"kill -KILL {self._PID}")


def _place() -> _OnHost | _InGuests:
    return _InGuests() if Settings.load().etcd_in_guests else _OnHost()


def _peer_url(member: int) -> str:
    return f"http://{_place().peer_address(member)}:{member}2380"


def endpoint(member: int) -> str:
    return f"{_place().client_address(member)}:{member}2379"


def _running() -> list[int]:
    return list(filter(_place().is_running, MEMBERS))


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
        _place().start(member, [
            str(_PROGRAMS / "etcd"), "--name", name, "--logger", "zap",
            "--data-dir", str(paths.STATE / name), "--initial-cluster", cluster,
            "--listen-client-urls", client_url, "--advertise-client-urls", client_url,
            "--listen-peer-urls", _peer_url(member),
            "--initial-advertise-peer-urls", _peer_url(member),
            f"--quota-backend-bytes={Settings.load().etcd_quota_mib << 20}", *options,
        ])


def start(members: Iterable[int] = MEMBERS, *options: str) -> None:
    """Returns once every running member serves, provided that they are a majority."""
    launch(members, *options)
    running = _running()
    if len(running) > len(MEMBERS) / 2:
        wait_until(lambda: all(map(_serves, running)), "etcd to serve")


def stop(members: Iterable[int] = MEMBERS) -> None:
    """As in a crash: a leader hands nothing over."""
    for member in members:
        _place().kill(member)


def _get(*words: str) -> str:
    return host.run(*etcdctl_command(_running()), "get", *words)


def revision() -> int:
    """Rises by one with each commit that changes a key."""
    return int(json.loads(_get("/", "--write-out=json"))["header"]["revision"])


def used_bytes() -> int:
    """What the keys and their history take in the first member's database."""
    (member,) = json.loads(host.run(*etcdctl_command(MEMBERS[:1]), "endpoint", "status",
                                    "--write-out=json"))
    return int(member["Status"]["dbSizeInUse"])


def key_count() -> int:
    return int(json.loads(_get("--prefix", "/", "--limit=1", "--write-out=json"))["count"])


def compacted_bytes() -> int:
    """What the keys take in a member's database, with no history."""
    etcdctl = etcdctl_command(MEMBERS[:1])
    host.run(*etcdctl, "put", "/lab/compacted", "")
    host.run(*etcdctl, "--command-timeout=10m", "compact", "--physical", str(revision()),
             timeout_s=600)
    # The size is brought up to date by a later commit.
    host.run(*etcdctl, "del", "/lab/compacted")
    await_stillness()
    return used_bytes()


def await_stillness() -> None:
    """Returns once nothing has been committed for longer than etlmfs puts off any commit."""
    def is_still() -> bool:
        before = revision()
        time.sleep(_STILL_S)
        return revision() == before

    wait_until(is_still, "the commits to end")


def commits_under(prefix: str, after: int, until: int) -> int:
    """Counts them between two revisions. A later commit must have changed such a key."""
    revisions: set[int] = set()
    with subprocess.Popen(["timeout", "60", *etcdctl_command(_running()), "watch", "--prefix",
                           prefix, f"--rev={after + 1}", "--write-out=json"],
                          stdout=subprocess.PIPE) as watch:
        for line in watch.stdout or ():
            revisions.update(event["kv"]["mod_revision"] for event in json.loads(line)["Events"])
            if max(revisions, default=0) > until:
                watch.terminate()
                return sum(revision <= until for revision in revisions)
    raise LabError(f"etcd has no history of {prefix} from revision {after} to past {until}")


def keys(prefix: str) -> list[str]:
    return _get("--prefix", "--keys-only", prefix).split()


def listing(prefix: str) -> str:
    """Each key on a line, and its value on the next."""
    return _get("--prefix", prefix)


def values(prefix: str) -> str:
    return _get("--prefix", "--print-value-only", prefix)
