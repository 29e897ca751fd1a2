# SPDX-License-Identifier: Apache-2.0
"""Three nodes fight over twenty files."""

from pathlib import PurePath

from lab_case import LabCase
from labkit.workload import Report
from pool import POOL_FILES, Pool

LONGEST_WAIT_S = 5


class ContentionCase(LabCase):
    def contend(self, workload: str, short_operations: int = 60) -> list[Report]:
        reports = []
        for round_number in range(self.size(short=1, full=10)):
            pool = Pool(self.nodes[round_number % len(self.nodes)])
            reports += pool.run(workload, self.nodes, self.size(short_operations, full=500),
                                seed=self.rig.seed * 10 + round_number + 1)
            listings = [pool.verify(node) for node in self.nodes]
            self.assertEqual(listings, [listings[0]] * len(self.nodes))
            self.check_listing(listings[0])

        longest_s = max(report.longest_wait_s for report in reports)
        self.remarks.append(f"{sum(report.operations for report in reports)} operations, "
                            f"longest wait {longest_s:.2f} s")
        if self.rig.full:
            self.assertLess(longest_s, LONGEST_WAIT_S)
        self.assert_volume_is_clean()
        return reports

    def check_listing(self, paths: list[str]) -> None:
        names = [PurePath(path).name for path in paths]
        self.assertEqual(len(names), len(set(names)), "a file is in two folders")


class Churn(ContentionCase):
    on_every_kernel = True

    def test_appends_unlinks_reads_and_listings(self) -> None:
        self.contend("churn")


class Deleting(ContentionCase):
    def test_files_that_a_peer_has_open(self) -> None:
        # Few, since each takes several hand-offs.
        reports = self.contend("orphans", short_operations=25)
        self.assertTrue(all(report.notes("orphan") for report in reports),
                        "a node never read a deleted file")


class Keeping(ContentionCase):
    def check_listing(self, paths: list[str]) -> None:
        super().check_listing(paths)
        self.assertEqual(len(paths), POOL_FILES)

    def test_cross_directory_renames(self) -> None:
        self.contend("renames")

    def test_mmap_writes(self) -> None:
        self.contend("mmap")

    def test_direct_io(self) -> None:
        self.contend("direct")
