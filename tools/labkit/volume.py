# SPDX-License-Identifier: Apache-2.0
"""The GFS2 volumes on the two disks that all guests share."""

import math
from dataclasses import dataclass
from pathlib import Path

from . import fsck, host, paths
from .node import Node

CLUSTER_NAME = "lab"
FSCK_TIMEOUT_S = 600


@dataclass(frozen=True)
class Volume:
    name: str
    image: Path
    size_mib: int

    @property
    def device(self) -> str:
        """A link, since the disk's own name depends on how it is attached."""
        return f"/dev/lab-{self.name}"

    @property
    def mount_point(self) -> str:
        return f"/mnt/{self.name}"

    def create_image(self, scale: float) -> None:
        with self.image.open("ab") as image:
            image.truncate(self.size_mib * math.ceil(scale) << 20)

    def format(self, journals: int, lock_protocol: str = "lock_dlm") -> None:
        host.run(*self.mkfs_command(journals, lock_protocol), self.image)

    def mkfs_command(self, journals: int, lock_protocol: str = "lock_dlm") -> list[str]:
        return ["mkfs.gfs2", "-O", "-p", lock_protocol, "-t", f"{CLUSTER_NAME}:{self.name}",
                "-j", str(journals)]

    def link_command(self, disk: str) -> str:
        return f"ln -sf {disk} {self.device}"

    def mount_command(self, *options: str) -> str:
        return (f"mkdir -p {self.mount_point} && mount -t gfs2 "
                f"-o {','.join(['noatime', *options])} {self.device} {self.mount_point}")

    def mount(self, node: Node) -> None:
        node.run(self.mount_command())

    def unmount(self, node: Node) -> None:
        """Does nothing where it is not mounted."""
        node.run(f"! findmnt --source {self.device} || umount --all-targets {self.device}")

    def check(self) -> str:
        """Returns fsck's report, or raises with it. No node may have the volume mounted."""
        return host.run("fsck.gfs2", "-n", self.image, timeout_s=FSCK_TIMEOUT_S)

    def check_after_crash(self) -> int:
        """Like check, but allows the orphans that a crash leaves, and returns their number."""
        return fsck.count_orphans(
            host.attempt("fsck.gfs2", "-n", self.image, timeout_s=FSCK_TIMEOUT_S))

    def repair(self) -> None:
        """Its status says only that it changed something, so a check has to follow."""
        host.attempt("fsck.gfs2", "-y", self.image, timeout_s=FSCK_TIMEOUT_S)
        self.check()


SHARED = Volume("shared", paths.SHARED_DISK, size_mib=4096)
# The lab does not mount this one.
SPARE = Volume("spare", paths.SPARE_DISK, size_mib=512)
VOLUMES = (SHARED, SPARE)
