# SPDX-License-Identifier: Apache-2.0
"""A lock takes no more of the kernel's memory than it does on DLM."""

import re
import time

import module
from lab_case import ETLM_ONLY, LabCase, slow
from labkit import build
from labkit.stacks import STACKS
from labkit.volume import CLUSTER_NAME

# By blocks from one inode to the next. Each range takes a commit, so the sparsest runs are smaller.
_LOCKS = {1: 1_000_000, 25: 1_000_000, 256: 100_000, 4096: 5_000}
_TIMEOUT_S = 600


class Memory(LabCase):
    stacks = ETLM_ONLY
    node_count = 1
    spoils_the_lab = True

    def kernel_bytes(self) -> int:
        """Once what is freed in the background has gone."""
        readings = []
        while len(readings) < 2 or readings[-1] < readings[-2]:
            time.sleep(1)
            meminfo = self.node1.run("echo 3 >/proc/sys/vm/drop_caches; cat /proc/meminfo")
            readings.append(sum(map(int, re.findall(r"(?:Slab|VmallocUsed): +(\d+)", meminfo))))
        return readings[-1] << 10

    def bytes_per_lock(self, spacing: int) -> float:
        hoard = build.test_module("lock_hoard", self.lab.settings.kernel)
        locks = _LOCKS[spacing]
        before = self.kernel_bytes()
        self.node1.run(f"insmod {hoard} cluster={CLUSTER_NAME} files={locks // 2} "
                       f"spacing={spacing}", _TIMEOUT_S)
        used = self.kernel_bytes() - before
        self.node1.run("rmmod lock_hoard", _TIMEOUT_S)
        return used / locks

    def change_to_dlm(self) -> None:
        module.unload(self.node1)
        self.node1.run("rm /etc/modprobe.d/lab.conf")
        STACKS["dlm"].install(self.node1, self.nodes, self.fence)
        STACKS["dlm"].join(self.node1)

    @slow
    def test_lock_takes_less_than_on_dlm_however_the_inodes_are_spread(self) -> None:
        ours = {spacing: self.bytes_per_lock(spacing) for spacing in _LOCKS}
        for spacing, size in ours.items():
            self.remarks.append(f"etlm, {_LOCKS[spacing]} locks, an inode every {spacing} blocks: "
                                f"{size:.0f} bytes a lock")
        # Freeing a million locks must not keep the only CPU from the lease.
        self.assertNotIn("lease lost", self.node1.run("cat /var/log/lab/etlmd.log"))
        self.change_to_dlm()
        # It hashes names, so their spacing is nothing to it.
        theirs = self.bytes_per_lock(25)
        self.remarks.append(f"DLM, {_LOCKS[25]} locks: {theirs:.0f} bytes a lock")
        self.assertGreater(min(ours.values()), 100, "the locks were not held")
        self.assertLessEqual(max(ours.values()), theirs)
