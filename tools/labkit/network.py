# SPDX-License-Identifier: Apache-2.0
"""The lab's network namespace and the two networks in it."""

import ctypes
import os
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import host, paths

_NAMESPACE_FILE = Path("/run/netns") / paths.NAME
_CLONE_NEWNET = 0x40000000

# Put before a command. The empty environment keeps proxy and etcd settings out.
INSIDE = ("nsenter", f"--net={_NAMESPACE_FILE}", "env", "-i", "PATH=/usr/sbin:/usr/bin")


@dataclass(frozen=True)
class Network:
    """A bridge with one tap for each guest, or one veth for each container."""

    bridge: str
    subnet: int

    @property
    def host_address(self) -> str:
        return self.address(254)

    def address(self, number: int) -> str:
        return f"10.77.{self.subnet}.{number}"

    def mac(self, number: int) -> str:
        return f"52:54:00:77:{self.subnet:02x}:{number:02x}"

    def tap(self, number: int) -> str:
        return f"{self.bridge}{number}"

    def plug(self, number: int) -> None:
        _ip(f"link set {self.tap(number)} master {self.bridge} up")

    def unplug(self, number: int) -> None:
        """The guest keeps its carrier, so its packets vanish without a sign."""
        _ip(f"link set {self.tap(number)} nomaster")

    def remove_link(self, number: int) -> None:
        _ip(f"link delete {self.tap(number)}")


# For etcd, Corosync and DLM.
CLUSTER = Network("cluster", 0)
# For commands and fencing. It is never cut.
CONTROL = Network("control", 1)


def _ip(*commands: str) -> None:
    host.run("ip", "-netns", paths.NAME, "-batch", "-", stdin="\n".join(commands) + "\n")


def create(guests: Sequence[int]) -> None:
    host.run("ip", "netns", "add", paths.NAME)
    _ip("link set lo up")
    for network in (CLUSTER, CONTROL):
        # Without an address of its own, a bridge's would change as taps come and go.
        _ip(f"link add {network.bridge} address {network.mac(254)} up type bridge",
            f"address add {network.host_address}/24 dev {network.bridge}",
            *(f"tuntap add {network.tap(number)} mode tap" for number in guests))


def destroy() -> None:
    if _NAMESPACE_FILE.exists():
        host.run("ip", "netns", "delete", paths.NAME)


def _socket_inside() -> socket.socket:
    with _NAMESPACE_FILE.open() as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return socket.socket()


def connect(address: str, port: int, timeout_s: float) -> socket.socket:
    # A socket stays in the namespace that it was made in, so only a spare thread has to enter.
    with ThreadPoolExecutor(1) as spare:
        connection = spare.submit(_socket_inside).result()
    try:
        connection.settimeout(timeout_s)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.connect((address, port))
    except OSError:
        connection.close()
        raise
    return connection
