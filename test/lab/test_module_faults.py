# SPDX-License-Identifier: Apache-2.0
"""The module under slab debugging: loaded again and again, and with allocations that fail."""

from pathlib import Path

import module
import nfs
from lab_case import ETLM_ONLY, LabCase, slow
from labkit import build
from labkit.stacks import replace_dlm
from labkit.volume import SHARED
from labkit.waiting import wait_until
from lockers import Locker
from pool import Pool
from test_byte_locks import ByteLockCase

_PARAMETERS = "/sys/module/lock_etcd/parameters"


class ReloadCase(ByteLockCase):
    """node1 starts and must end without the module, which must have left nothing behind."""

    stacks = ETLM_ONLY
    node_count = 2
    slab_debug = True

    def setUp(self) -> None:
        super().setUp()
        self.assertTrue(module.objects_allocated_through(self.node1, r"\[lock_etcd\]"))
        module.unload(self.node1)
        self.orphans_before = module.orphans(self.node1).total()

    def assert_nothing_leaked(self) -> None:
        orphans = module.orphans(self.node1)
        self.remarks.append(f"objects of unloaded code: {self.orphans_before} before, "
                            f"{orphans.total()} after")
        self.assertLessEqual(orphans.total(), self.orphans_before,
                             "".join(f"\n{count} {stack}" for stack, count in orphans.items()))
        self.join(module.INSTALLED)
        SHARED.mount(self.node1)

    def join(self, module_file: Path) -> None:
        replace_dlm(self.node1, module_file)
        self.node1.run("modprobe gfs2")
        self.lab.stack.join(self.node1)


class Reloads(ReloadCase):
    @slow
    def test_hundred_loads_leak_nothing(self) -> None:
        pool = Pool(self.node2)
        for turn in range(10):
            self.node1.run(f"set -e; for _ in {{1..9}}; do insmod {module.INSTALLED}; "
                           "rmmod lock_etcd; done")
            self.join(module.INSTALLED)
            SHARED.mount(self.node1)
            pool.run("churn", self.nodes, 20, seed=turn + 1)
            self.check_random_calls(20)
            self.end_lockers()
            module.unload(self.node1)
        pool.verify(self.node2)
        self.assert_nothing_leaked()


class FailingAllocations(ReloadCase):
    def setUp(self) -> None:
        super().setUp()
        self.module = build.test_module("failing_allocations", self.lab.settings.kernel)

    def fail_allocations(self, at: int, every: int = 0) -> None:
        self.node1.run(f"cd {_PARAMETERS} && echo {every} >fail_every && echo {at} >fail_at")

    def failures(self) -> int:
        return int(self.node1.run(f"cat {_PARAMETERS}/failures"))

    def finish(self) -> None:
        self.assertGreater(failures := self.failures(), 0)
        self.remarks.append(f"{failures} allocations failed")
        self.end_lockers()
        module.unload(self.node1)
        self.assert_nothing_leaked()

    @slow
    def test_load_or_mount_fails_cleanly_and_works_the_next_time(self) -> None:
        for nth in (1, 2):
            self.assertIn("Cannot allocate memory",
                          self.node1.attempt(f"insmod {self.module} fail_at={nth}").stderr)
        self.join(self.module)
        for nth in (1, 2):
            self.fail_allocations(nth)
            self.assertIn("Cannot allocate memory",
                          self.node1.attempt(SHARED.mount_command()).stderr)
        # From the third on, a failure only delays.
        for every in (2, 3, 5):
            self.fail_allocations(3, every)
            SHARED.mount(self.node1)
            self.node1.run(f"echo {every} >>{self.path}")
            SHARED.unmount(self.node1)
        self.assertEqual(self.node2.run(f"cat {self.path}"), "2\n3\n5\n")
        self.finish()

    @slow
    def test_files_and_byte_locks_stay_right_through_daemon_restarts(self) -> None:
        self.join(self.module)
        SHARED.mount(self.node1)
        pool = Pool(self.node2)
        for every in (2, 3, 7):
            self.fail_allocations(every, every)
            self.check_random_calls(150)
            self.end_lockers()
            holder, peer = self.start(*self.nodes)
            self.assertEqual(holder.ask("try 0 WRITE 0 10"), "ok")
            with pool.churning(self.nodes):
                self.node1.run("lab-etlmd signal KILL")
                self.assertEqual(peer.ask("try 0 READ 9 1"), "EAGAIN")
            self.end_lockers()
            pool.run("churn", self.nodes, 50, seed=100 + every)
            pool.verify(self.node1)
        self.finish()

    @slow
    def test_work_stalls_without_any_memory_and_then_goes_on(self) -> None:
        self.join(self.module)
        SHARED.mount(self.node1)
        holder, peer = self.start(*self.nodes)
        self.assertEqual(holder.ask("try 0 WRITE 0 10"), "ok")
        self.fail_allocations(1, 1)
        holder.tell("try 0 UNLOCK 4 2")
        peer.tell("wait 0 WRITE 4 2")
        creator = self.node1.start(f"touch {self.folder}/new")
        self.assert_stalls(creator)
        self.fail_allocations(0)
        creator.succeed()
        self.assertEqual(holder.answer(), "ok")
        self.assertEqual(peer.answer(), "ok")
        self.assertEqual(holder.ask("list 0"), "WRITE 0 4,WRITE 6 4")
        self.finish()

    @slow
    def test_nfs_client_gets_its_locks(self) -> None:
        # Modules that load later would lend their names to what is left of ours.
        self.spoils_the_lab = True
        self.join(self.module)
        SHARED.mount(self.node1)
        nfs.serve(self.node1, self.folder)
        client = Locker(self.node1, f"{nfs.MOUNT_POINT}/file")
        self.lockers.append(client)
        self.assertEqual(client.ask("try 0 WRITE 0 1"), "ok")
        for nth in (1, 2, 3):
            self.fail_allocations(nth)
            self.assertEqual(client.ask(f"try 0 WRITE {2 * nth} 1"), "ok")
        self.assertGreater(self.failures(), 0)

    @slow
    def test_leak_of_one_byte_would_show(self) -> None:
        self.node1.run(f"insmod {self.module} leak=1 && rmmod lock_etcd")
        self.orphans_before += 1
        self.assertEqual(module.orphans(self.node1).total(), self.orphans_before)
        self.assert_nothing_leaked()

    @slow
    def test_daemon_cannot_attach_during_an_unload(self) -> None:
        self.node1.run(f"insmod {self.module}")
        self.fail_allocations(1, 1)
        unload = self.node1.start("rmmod lock_etcd")
        wait_until(lambda: self.failures() > 0, "the unload to stall")
        answer = module.answers(self.node1, "attach")
        self.fail_allocations(0)
        unload.succeed()
        self.assertEqual(answer, "ENOENT")
        self.assert_nothing_leaked()


class Members(LabCase):
    stacks = ETLM_ONLY
    node_count = 1
    spoils_the_lab = True

    @slow
    def test_gfs2_notes_the_failure_of_a_slot_that_it_never_saw_taken(self) -> None:
        """As when a node joins and dies while our daemon is away."""
        self.node1.run("lab-etlmd stop")
        self.assertEqual(module.answers(self.node1, "attach last-slot-fails-twice"), "ok ok")
        # GFS2 mentions a failure only if it has noted an earlier one.
        self.assertRegex(self.node1.run("dmesg | tail"), r"recover_slot jid 191 gen 1000 prev \d+")
