# SPDX-License-Identifier: Apache-2.0
"""The guest that serves the disks over iSCSI, since QEMU's own disks have no reservations."""

from . import paths
from .network import CONTROL
from .node import Node
from .settings import Settings

_TARGET = "iqn.2000-01.invalid.lab:disks"
# Two paths to the same disks. A node logs in by the first as it boots.
_PORTS = (3260, 3261)


class Storage(Node):
    @property
    def name(self) -> str:
        return "storage"

    def has_disks(self, settings: Settings) -> bool:
        return True

    def boots_systemd(self, settings: Settings) -> bool:
        return False

    def _portal(self, path: int) -> str:
        return f"{CONTROL.address(self.number)}:{_PORTS[path]}"

    def export(self) -> None:
        self.run(f"lab-target {_TARGET} {' '.join(map(self._portal, range(len(_PORTS))))}")

    def log_in(self, node: Node, path: int = 0) -> list[str]:
        """Returns the node's new devices, in the order of the volumes."""
        return node.run(
            f"lab-initiator {paths.CACHE / 'iscsi'} {_TARGET} {self._portal(path)}").split()


STORAGE = Storage(253)
