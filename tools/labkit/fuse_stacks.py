# SPDX-License-Identifier: Apache-2.0
"""etlmfs in the lab, and the FUSE file systems that it is measured against."""

import re
from pathlib import Path

from . import build, etcd, paths, slots
from .container import OWN_DISK
from .errors import LabError
from .network import CLUSTER
from .node import Node
from .settings import Settings
from .stack import Stack, configure_etlm, introduce_monitors
from .volume import FSCK_TIMEOUT_S, SHARED
from .waiting import wait_until

_HELPERS = ("mount.etlmfs", "umount.fuse.etlmfs")
_PROGRAMS = ("etlm", "mkfs.etlmfs", "fsck.etlmfs", *_HELPERS)
_UNMOUNT = f"! grep -q ' {SHARED.mount_point} ' /proc/mounts || umount {SHARED.mount_point}"


class _Fuse(Stack):
    def unmount(self, node: Node) -> None:
        node.run(_UNMOUNT)


class Etlmfs(_Fuse):
    uses_etcd = True
    daemon = "mount.etlmfs"
    defers_commits = True
    runs_on_host = True
    has_reservations = True
    key_prefix = f"/etlm/{SHARED.name}/"
    exit_lost_writes = 32
    exit_fenced = 77

    def build(self, kernel: str) -> list[Path]:
        return [*super().build(kernel), *build.programs(*_PROGRAMS)]

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        if Settings.load().on_host:
            # No agent can end a container, and a file has no reservations: the lease is all.
            configure_etlm(node, "reservation")
        else:
            configure_etlm(node, fence)
            introduce_monitors(node, nodes)
            node.run("modprobe fuse")
        # mount and umount look for helpers only there.
        node.run(f"cd /usr/local/bin && cp -sf {' '.join(f'$PWD/{h}' for h in _HELPERS)} /sbin/")

    def found_cluster(self, node: Node) -> None:
        node.run(f"mkfs.etlmfs --name {SHARED.name} {SHARED.device}")

    def mount(self, node: Node) -> None:
        node.run("lab-etlmfs start")

    def unmount(self, node: Node) -> None:
        if (status := self.end_mount(node)) != 0:
            raise LabError(f"mount.etlmfs on {node.name} ended with status {status}")

    @classmethod
    def end_mount(cls, node: Node) -> int:
        """Unmounts, and returns the exit status if the process was still there."""
        was_serving = node.attempt("lab-etlmfs signal 0").status == 0
        node.run(_UNMOUNT)
        return cls.await_exit(node) if was_serving else 0

    @staticmethod
    def await_exit(node: Node) -> int:
        return int(node.run("lab-etlmfs wait"))

    def await_absence(self, node: Node, survivors: list[Node]) -> None:
        slots.await_any_fence(node, survivors, SHARED.name)

    @staticmethod
    def await_eviction(node: Node) -> None:
        slots.await_eviction(node, SHARED, SHARED.name)

    @classmethod
    def arenas_of(cls, node: Node) -> set[str]:
        """Each as its key and the boot that owns it."""
        words = etcd.listing(f"{cls.key_prefix}fs/arena/")
        return {" ".join(match) for match in
                re.findall(rf"^(\S+)\n.* node={node.name} (boot=\S+)", words, re.MULTILINE)}

    def check(self, nodes: list[Node]) -> str:
        if not nodes:
            raise LabError("fsck.etlmfs needs a running node")
        return nodes[0].run(f"fsck.etlmfs --data {SHARED.device}", FSCK_TIMEOUT_S)


class Gluster(_Fuse):
    """Debian's GlusterFS at its default settings, with a replica on each node."""

    runs_in_guests = False
    runs_on_host = True

    def build(self, kernel: str) -> list[Path]:
        build.prepare_host("gluster")
        return super().build(kernel)

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        node.run(f"cd {paths.CACHE / 'gluster'} && cp -a etc usr var / && cp -a sbin lib /usr && "
                 "mount --bind /var/log/lab /var/log/glusterfs && "
                 f"mkdir -p {OWN_DISK}/glusterd /var/lib/glusterd && "
                 f"mount --bind {OWN_DISK}/glusterd /var/lib/glusterd && glusterd")

    def found_cluster(self, node: Node) -> None:
        addresses = [CLUSTER.address(number + 1) for number in range(Settings.load().nodes)]
        for address in addresses[1:]:
            node.run(f"gluster peer probe {address}")
        wait_until(lambda: node.run("gluster peer status").count("Peer in Cluster (Connected)")
                   == len(addresses) - 1, "GlusterFS's peers to join")
        bricks = " ".join(f"{address}:{OWN_DISK}/brick" for address in addresses)
        node.run(f"gluster --mode=script volume create {SHARED.name} replica {len(addresses)} "
                 f"{bricks} && gluster volume start {SHARED.name}")

    def mount(self, node: Node) -> None:
        node.run(f"mount -t glusterfs {CLUSTER.address(node.number)}:/{SHARED.name} "
                 f"{SHARED.mount_point}")
        # It would start with fewer replicas than all.
        connected = f"cat {SHARED.mount_point}/.meta/graphs/active/*-client-*/private"
        wait_until(lambda: node.run(connected).count("\nconnected = 1") == Settings.load().nodes,
                   f"{node.name} to reach every brick")


class Passthrough(_Fuse):
    """libfuse's example at its default settings, over a folder: what FUSE alone costs."""

    runs_in_guests = False
    runs_on_host = True

    def mounters(self, nodes: list[Node]) -> list[Node]:
        return nodes[:1]

    def build(self, kernel: str) -> list[Path]:
        return [*super().build(kernel), build.passthrough()]

    def mount(self, node: Node) -> None:
        # It keeps a descriptor for each inode that the kernel knows.
        node.run(f"ulimit -n hard && passthrough_ll -o source={OWN_DISK} {SHARED.mount_point}")
