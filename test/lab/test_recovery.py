# SPDX-License-Identifier: Apache-2.0
"""A lost node is fenced, its journal is replayed, and nothing that it fsynced is lost."""

from lab_case import ETLM_ONLY, LabCase, slow
from labkit.lab import on_each
from labkit.ledger import Ledger
from labkit.node import Node
from labkit.slots import await_eviction, has_slot
from labkit.stacks import Etlm
from labkit.volume import SHARED
from labkit.waiting import wait_until
from labkit.workload import new_folder


class RecoveryCase(LabCase):
    stacks = ETLM_ONLY

    def setUp(self) -> None:
        super().setUp()
        self.path = f"{new_folder(self.node3)}/file"
        self.node3.run(f"echo victim >{self.path} && sync {self.path}")

    def assert_takes_over(self, node: Node) -> None:
        """The node writes the file that node3 wrote last."""
        self.assertEqual(node.run(f"echo survivor >>{self.path} && cat {self.path}"),
                         "victim\nsurvivor\n")

    def assert_leaves_nothing(self, node: Node) -> None:
        await_eviction(node)
        self.assertEqual(self.keys_of(node), set())


class UnderLoad(RecoveryCase):
    def check_loss_of(self, *victims: Node) -> None:
        ledger = Ledger(self.node1)
        ledger.start(self.nodes)
        self.kill(*victims)
        for victim in victims:
            ledger.excuse(victim)
        if self.lab.running_nodes():
            ledger.await_progress()
        else:
            self.lab.boot(self.node1)
        self.assert_takes_over(self.node1)
        ledger.stop()
        self.remarks.append(f"{ledger.verify(self.node1)} fsynced records")

        dead = [victim for victim in victims if not victim.is_running()]
        for victim in dead:
            self.assert_leaves_nothing(victim)
        self.assertEqual(self.take_fenced(), [victim.name for victim in dead])
        on_each(dead, self.lab.boot)
        ledger.verify(self.node3)
        self.lab.fsck_after_crash()
        self.lab.mount()


class Kills(UnderLoad):
    def test_killed_node_is_fenced_once_and_boots_again(self) -> None:
        self.check_loss_of(self.node3)

    @slow
    def test_two_killed_together(self) -> None:
        self.check_loss_of(self.node2, self.node3)

    @slow
    def test_all_killed_and_one_returns(self) -> None:
        self.check_loss_of(*self.nodes)


class Gfs2States(RecoveryCase):
    @slow
    def test_death_while_holding_a_freeze(self) -> None:
        self.node3.run(f"fsfreeze --freeze {SHARED.mount_point}")
        writer = self.node2.start(f"touch {self.path}.new")
        self.assert_stalls(writer)
        self.kill(self.node3)
        writer.succeed()
        self.assert_takes_over(self.node1)
        self.lab.boot(self.node3)
        self.assert_volume_is_clean()

    @slow
    def test_withdrawn_node_is_fenced_and_leaves_no_slot_or_lock(self) -> None:
        self.node3.run("(sleep 0.2; echo 1 >/sys/fs/gfs2/lab:shared/withdraw) &>/dev/null &")
        self.assert_leaves_nothing(self.node3)
        self.assertFalse(self.node3.is_running())
        self.assertEqual(self.take_fenced(), [self.node3.name])
        self.assert_takes_over(self.node1)
        self.lab.boot(self.node3)
        self.assert_volume_is_clean()


class FailingAgent(RecoveryCase):
    def setUp(self) -> None:
        super().setUp()
        self.survivors = [self.node1, self.node2]
        own_file = f"{new_folder(self.node1)}/file"
        self.node1.run(f"echo before >{own_file}")
        on_each(self.survivors, lambda node: node.run("mv /etc/lab/monitor-of-node3{,.lost}"))
        self.kill(self.node3)
        held = self.keys_of(self.node3)
        self.reader = self.node2.start(f"cat {self.path}")

        wait_until(lambda: any(map(_shows_failed_fence, self.survivors)),
                   "etlm status to show the failed fence")
        self.assert_stalls(self.reader)
        self.assertTrue(has_slot(self.node3))
        self.assertLessEqual(held, self.keys_of(self.node3))
        self.node1.run(f"echo meanwhile >>{own_file} && sync {own_file}")

    def repair_agent(self) -> None:
        on_each(self.survivors, lambda node: node.run("mv /etc/lab/monitor-of-node3{.lost,}"))

    def assert_recovers(self) -> None:
        self.assertEqual(self.reader.succeed(), "victim\n")
        self.assert_takes_over(self.node1)

    @slow
    def test_it_is_retried_until_it_works(self) -> None:
        self.repair_agent()
        self.assert_recovers()
        self.lab.boot(self.node3)

    @slow
    def test_operator_confirms_the_fence(self) -> None:
        self.node1.run("etlm fence confirm node3")
        self.assert_recovers()
        self.assert_leaves_nothing(self.node3)
        self.repair_agent()
        self.lab.boot(self.node3)

    @slow
    def test_reboot_before_the_fence_takes_its_place(self) -> None:
        self.lab.start(self.node3)
        self.assert_recovers()
        self.repair_agent()


def _shows_failed_fence(node: Node) -> bool:
    return any("node3" in problem and "exited with 1" in problem
               for problem in Etlm.status(node)["problems"])
