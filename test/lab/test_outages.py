# SPDX-License-Identifier: Apache-2.0
"""Trouble with etcd, the daemon or a peer stalls work and never fails it."""

from lab_case import ETLM_ONLY, LabCase
from labkit import etcd
from labkit.node import Node
from labkit.volume import SHARED
from labkit.waiting import wait_until
from labkit.workload import Workload, new_folder
from pool import Pool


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
            self.assert_stalls(writer)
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


class DeadNode(LabCase):
    stacks = ETLM_ONLY
    ruins_lab = True

    def test_its_locks_stay_and_a_peer_that_needs_them_waits(self) -> None:
        survivors_folder, victims_folder = new_folder(self.node1), new_folder(self.node3)
        self.node1.run(f"echo mine >{survivors_folder}/file")
        self.node3.run(f"echo mine >{victims_folder}/file")
        holder = self.hold_flock(self.node3, f"{victims_folder}/file")
        self.node3.kill()
        holder.close()

        held = {key for key in self.lock_keys(SHARED) if "/hold/" in key and "node3" in key}
        self.assertTrue(held)
        reader = self.node2.start(f"cat {victims_folder}/file")
        # At full size, the wait outlasts the dead node's lease.
        for _ in range(self.size(short=2, full=15)):
            self.assert_stalls(reader)
        reader.close()
        self.assertLessEqual(held, set(self.lock_keys(SHARED)))
        self.node1.run(f"echo still >>{survivors_folder}/file")
