# SPDX-License-Identifier: Apache-2.0
"""What the crash tests accept from fsck is GFS2's own doing: it happens on DLM."""

from lab_case import LabCase, slow
from labkit import host
from labkit.volume import SHARED
from labkit.workload import new_folder


class Leftovers(LabCase):
    stacks = ("dlm",)

    @slow
    def test_death_in_a_create_brings_a_deleted_inode_back_without_a_name(self) -> None:
        folder = new_folder(self.node3)
        # Each new mount has forgotten the locks, and allocates from the same place.
        for step in ("for name in old{1..99}; do echo old >$name; done", "rm old*", "touch first"):
            SHARED.unmount(self.node3)
            SHARED.mount(self.node3)
            self.node3.run(f"cd {folder} && {step}")
        # The next create takes a block, and then waits for the locks of its new inode.
        self.victims.append(self.node3)
        self.node3.cut()
        creator = self.node3.start(f"touch {folder}/new{{1..20}}")
        self.assert_stalls(creator)
        self.node3.run("sync", timeout_s=10)
        self.kill(self.node3)
        self.node1.run(f"ls {folder}")
        self.lab.boot(self.node3)

        self.lab.unmount()
        report = host.attempt("fsck.gfs2", "-n", SHARED.image).stderr
        self.remarks += report.splitlines()[:3]
        self.assertIn("Found unlinked inode", report)
        self.assertEqual(self.lab.fsck_after_crash(), 1)
        self.lab.mount()
