# SPDX-License-Identifier: Apache-2.0
"""flock across nodes."""

from lab_case import ETLM_ONLY, LabCase
from labkit.lab import on_each
from labkit.node import Node
from labkit.workload import new_folder

_CONFLICT = 75


class FlockCase(LabCase):
    def setUp(self) -> None:
        super().setUp()
        self.path = f"{new_folder(self.node1)}/lock"
        self.node1.run(f"touch {self.path}")

    def can_lock_at_once(self, node: Node, mode: str = "--exclusive") -> bool:
        result = node.attempt(f"flock -n -E {_CONFLICT} {mode} {self.path} true")
        self.assertIn(result.status, (0, _CONFLICT), result.stderr)
        return result.status == 0


class Flock(FlockCase):
    def test_waiter_gets_the_lock_only_when_the_holder_lets_go(self) -> None:
        holder = self.hold_flock(self.node1, self.path)
        waiter = self.node2.start(f"flock {self.path} true")
        self.assert_stalls(waiter)
        holder.succeed()
        waiter.succeed()

    def test_try_fails_while_a_peer_holds(self) -> None:
        holder = self.hold_flock(self.node1, self.path)
        self.assertFalse(self.can_lock_at_once(self.node2))
        self.assertFalse(self.can_lock_at_once(self.node3, "--shared"))
        holder.succeed()

    def test_readers_share_and_keep_a_writer_out(self) -> None:
        readers = [self.hold_flock(node, self.path, "--shared") for node in self.nodes[:2]]
        self.assertTrue(self.can_lock_at_once(self.node3, "--shared"))
        self.assertFalse(self.can_lock_at_once(self.node3))
        for reader in readers:
            reader.succeed()

    def test_counter_under_the_lock_loses_no_increment(self) -> None:
        turns = self.size(short=10, full=100)
        self.node1.run(f"echo 0 >{self.path}")
        on_each(self.nodes, lambda node: node.run(
            f"set -e; for _ in {{1..{turns}}}; do "
            f"{{ flock 9; read count <&9; echo $((count + 1)) >{self.path}; }} 9<{self.path}; "
            "done"))
        self.assertEqual(int(self.node2.run(f"cat {self.path}")), turns * len(self.nodes))


class FlockAfterUnlock(FlockCase):
    # DLM does not promise this: GFS2 gives the peer only 7 ms to drop its cached lock.
    stacks = ETLM_ONLY
    on_every_kernel = True

    def test_try_succeeds_at_once_after_a_peer_has_unlocked(self) -> None:
        for node in self.nodes * self.size(short=2, full=20):
            self.assertTrue(self.can_lock_at_once(node), node.name)
