# SPDX-License-Identifier: Apache-2.0
"""Trouble with etcd, the daemon or the clock may stall work, but fails none and fences nobody."""

import time

from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd
from labkit.node import Node
from labkit.waiting import wait_until
from labkit.workload import Workload, new_folder
from pool import Pool

_PAST_A_LEASE_S = 3


class Outages(LabCase):
    stacks = ETLM_ONLY

    def assert_locks_move(self, folder: str) -> None:
        """Every node takes a file from another, which needs each daemon and etcd."""
        for node in self.nodes:
            last_line = node.run(f"hostname >>{folder}/relay && tail -n 1 {folder}/relay")
            self.assertEqual(last_line.strip(), node.name)

    def test_work_goes_on_without_any_one_etcd_member(self) -> None:
        pool = Pool(self.node1)
        with pool.churning(self.nodes):
            for member in etcd.MEMBERS:
                etcd.stop([member])
                self.assert_locks_move(pool.folder)
                etcd.start([member])
        pool.verify(self.node2)

    def test_work_stalls_without_etcd_and_then_resumes(self) -> None:
        pool = Pool(self.node1)
        self.node1.run(f"echo first >{pool.folder}/note")
        with pool.churning(self.nodes):
            etcd.stop()
            writer = self.node2.start(f"echo second >>{pool.folder}/note")
            self.assertFalse(writer.ends_within(self.size(short=5, full=120)))
            etcd.start()
            writer.succeed()
        self.assertEqual(self.node3.run(f"cat {pool.folder}/note"), "first\nsecond\n")
        pool.verify(self.node3)

    def test_killing_the_daemon_under_a_busy_mount_causes_no_error(self) -> None:
        pool = Pool(self.node1)
        with pool.churning(self.nodes):
            for node in self.nodes * self.size(short=1, full=5):
                node.run("lab-etlmd signal KILL")
                self.assert_locks_move(pool.folder)
        pool.verify(self.node1)
        self.assert_volume_is_clean()

    @slow
    def test_restarting_the_daemon_may_take_longer_than_a_lease(self) -> None:
        pool = Pool(self.node1)
        with pool.churning(self.nodes):
            self.node2.run("lab-etlmd stop")
            time.sleep(self.size(short=_PAST_A_LEASE_S, full=20))
            self.lab.stack.join(self.node2)
            self.assert_locks_move(pool.folder)
        pool.verify(self.node2)

    @slow
    def test_clock_that_jumps_changes_nothing(self) -> None:
        folder = new_folder(self.node1)
        for jump in ("+1 day", "-1 day"):
            self.node2.run(f"date --set '{jump}'")
            time.sleep(_PAST_A_LEASE_S)
            self.assert_locks_move(folder)

    def test_requests_that_pile_up_behind_a_stopped_daemon_are_all_served(self) -> None:
        requests = self.size(short=2000, full=5000)
        folder = new_folder(self.node1)
        lockers = Workload("flocks", [self.node1], folder, requests)
        self.node1.run("lab-etlmd signal STOP")
        lockers.begin()
        wait_until(lambda: _waiting_flocks(self.node1) == requests, "the requests to pile up")
        self.node1.run("lab-etlmd signal CONT")
        lockers.await_done()
        for number in (0, requests // 2, requests - 1):
            self.assertEqual(self.node2.attempt(f"flock -n {folder}/lock{number} true").status, 1)
        lockers.finish()
        self.node2.run(f"flock {folder}/lock0 true")


def _waiting_flocks(node: Node) -> int:
    """Counts the glocks of type 6 that GFS2 has asked for in EX and not been given."""
    return int(node.attempt(
        "grep -c '^G: *s:UN n:6/.* t:EX ' /sys/kernel/debug/gfs2/*/glocks").stdout)
