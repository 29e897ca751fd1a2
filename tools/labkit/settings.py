# SPDX-License-Identifier: Apache-2.0
"""What `up` was asked for, kept for the commands that follow it."""

import json
import os
from dataclasses import asdict, dataclass

from . import paths
from .errors import LabError

KERNELS = ("6.12", "6.1")
FENCES = ("agent", "reservation")
MAX_NODES = 16


@dataclass(frozen=True)
class Settings:
    nodes: int = 3
    stack: str = "etlm"
    kernel: str = KERNELS[0]
    fence: str = FENCES[0]
    # The nodes are containers rather than guests, and the lab's files are on a real disk.
    on_host: bool = False
    # Multiplies the size of the disks, and of a benchmark's work.
    scale: float = 1
    # Added to each round trip between a node and etcd.
    etcd_delay_ms: int = 0
    etcd_in_guests: bool = False
    etcd_quota_mib: int = 2048
    # Spreads the top folders over the disk, with chattr +T, as GFS2's manual advises.
    spread_folders: bool = True
    # Kernels check each use of their slabs, and note who allocates from the common ones.
    slab_debug: bool = False
    # KVM is never a default: on a nested host it can open and then hang the boot.
    accel: str = os.environ.get("LAB_ACCEL") or "tcg"
    # With more virtual CPUs than the host has cores, round trips between guests slow down most.
    cpus: str = os.environ.get("LAB_CPUS") or "1"

    @property
    def from_packages(self) -> bool:
        return self.stack == "packages"

    def save(self) -> None:
        paths.SETTINGS.write_text(json.dumps(asdict(self)))

    @staticmethod
    def load() -> "Settings":
        try:
            return Settings(**json.loads(paths.SETTINGS.read_text()))
        except FileNotFoundError:
            raise LabError("no lab is up; start one with tools/lab up") from None
