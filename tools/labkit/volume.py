# SPDX-License-Identifier: Apache-2.0
"""The GFS2 volumes on the two disks that all guests share."""

from dataclasses import dataclass
from pathlib import Path

from . import host, paths
from .node import Node

CLUSTER_NAME = "lab"


@dataclass(frozen=True)
class Volume:
    name: str
    device: str
    image: Path
    size_mib: int

    @property
    def mount_point(self) -> str:
        return f"/mnt/{self.name}"

    def format(self, journals: int, lock_protocol: str = "lock_dlm") -> None:
        with self.image.open("ab") as image:
            image.truncate(self.size_mib << 20)
        host.run("mkfs.gfs2", "-O", "-p", lock_protocol, "-t", f"{CLUSTER_NAME}:{self.name}",
                 "-j", str(journals), self.image)

    def mount_command(self, *options: str) -> str:
        return (f"mkdir -p {self.mount_point} && mount -t gfs2 "
                f"-o {','.join(['noatime', *options])} {self.device} {self.mount_point}")

    def mount(self, node: Node) -> None:
        node.run(self.mount_command())

    def unmount(self, node: Node) -> None:
        """Does nothing where it is not mounted."""
        node.run(f"! grep -q '^{self.device} ' /proc/mounts || umount --all-targets {self.device}")

    def check(self) -> str:
        """Returns fsck's report, or raises with it. No node may have the volume mounted."""
        return host.run("fsck.gfs2", "-n", self.image, timeout_s=600)


SHARED = Volume("shared", "/dev/vda", paths.SHARED_DISK, size_mib=4096)
# The lab does not mount this one.
SPARE = Volume("spare", "/dev/vdb", paths.SPARE_DISK, size_mib=512)
