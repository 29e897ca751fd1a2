# SPDX-License-Identifier: Apache-2.0
"""Trouble with etcd, the daemon or a node may stall work, but fails none and fences nobody."""

import time

from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd, host
from labkit.node import Node
from labkit.waiting import wait_until
from labkit.workload import Workload, new_folder
from pool import Pool

_PAST_A_LEASE_S = 3
_SMALL_QUOTA_MIB = 32
_HOGS = 50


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

    @slow
    def test_work_under_claims_needs_no_etcd(self) -> None:
        worker = self.node1.start(f"""set -e; cd {new_folder(self.node1)}
            echo first | tee file{{1..50}} >/dev/null; echo ready; read
            lab-drop-caches; echo second | tee --append file* >/dev/null; cat file*""")
        worker.await_line("ready")
        etcd.stop()
        worker.send(b"\n")
        self.assertEqual(worker.succeed(timeout_s=30), "ready\n" + "first\nsecond\n" * 50)
        etcd.start()
        self.assert_locks_move(new_folder(self.node2))

    @slow
    def test_work_stalls_while_etcd_is_full_and_resumes_as_the_manual_says(self) -> None:
        pool = Pool(self.node1)
        self.node1.run(f"echo first >{pool.folder}/note")
        _restart_etcd(f"--quota-backend-bytes={_SMALL_QUOTA_MIB << 20}")
        with pool.churning(self.nodes):
            wait_until(_fill_etcd, "etcd to be full")
            writer = self.node2.start(f"echo second >>{pool.folder}/note")
            self.assertFalse(writer.ends_within(self.size(short=5, full=20)))
            self.assertIn("database space exceeded", self.node2.attempt("etlm status").stdout)
            for step in ("del /filler", f"compact {etcd.revision()}", "defrag --cluster",
                         "alarm disarm"):
                host.run(*etcd.etcdctl_command(), *step.split())
            writer.succeed()
        self.assertEqual(self.node3.run(f"cat {pool.folder}/note"), "first\nsecond\n")
        pool.verify(self.node3)
        _restart_etcd()

    @slow
    def test_node_that_is_short_of_cpu_and_memory_keeps_working(self) -> None:
        pool = Pool(self.node1)
        seconds = self.size(short=15, full=40)
        with pool.churning(self.nodes):
            spinners = self.node2.start(
                f"timeout {seconds} bash -c 'for _ in {{1..{_HOGS}}}; do "
                "while :; do :; done & done; wait'")
            # Dirty pages and cached locks on GFS2 make reclaim need the daemon.
            glutton = self.node3.start(f"""cd {new_folder(self.node3)}
                until ((SECONDS > {seconds})); do
                    touch $SECONDS.{{1..1000}}; head -c 100M /dev/zero >big & tail /dev/zero; wait
                done; rm big""")
            spinners.finish()
            glutton.succeed(timeout_s=300)
            self.assert_locks_move(pool.folder)
        self.assertRegex(self.node3.run("dmesg"), r"Out of memory: Killed process \d+ \(tail\)")
        pool.verify(self.node2)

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


def _restart_etcd(*options: str) -> None:
    for member in etcd.MEMBERS:
        etcd.stop([member])
        etcd.start([member], *options)


def _fill_etcd() -> bool:
    """Adds to etcd's history, and tells whether it is full."""
    put = host.attempt(*etcd.etcdctl_command(), "put", "/filler", stdin="x" * (1 << 20))
    return "database space exceeded" in put.stderr


def _waiting_flocks(node: Node) -> int:
    """Counts the glocks of type 6 that GFS2 has asked for in EX and not been given."""
    return int(node.attempt(
        "grep -c '^G: *s:UN n:6/.* t:EX ' /sys/kernel/debug/gfs2/*/glocks").stdout)
