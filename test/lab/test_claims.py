# SPDX-License-Identifier: Apache-2.0
"""Work that no other node wants stays out of etcd."""

from lab_case import ETLM_ONLY, LabCase
from labkit import etcd
from labkit.workload import Workload, new_folder

FILES = 4000
COMMITS_PER_FILE = 0.05


class Claims(LabCase):
    stacks = ETLM_ONLY

    def test_creating_files_takes_few_commits(self) -> None:
        folder = new_folder(self.node1)
        before = etcd.revision()
        Workload("create", [self.node1], folder, FILES).run()
        self.node1.run(f"sync --file-system {folder}")
        commits_per_file = (etcd.revision() - before) / FILES
        self.remarks.append(f"{commits_per_file:.4f} commits per file")
        self.assertLessEqual(commits_per_file, COMMITS_PER_FILE)
        # A peer takes the files out of the creator's claims, and checks their sizes.
        Workload("stat", [self.node2], folder, self.size(short=FILES // 10, full=FILES)).run()
