# SPDX-License-Identifier: Apache-2.0
"""fcntl and OFD locks across nodes."""

import random
import re
import tempfile
import time

import nfs
from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd, paths
from labkit.lab import on_each
from labkit.node import Node
from labkit.slots import key_prefix
from labkit.volume import SHARED
from labkit.waiting import wait_until
from labkit.workload import new_folder
from lockers import HostLocker, Locker, install_locker

_PING_PONG = paths.CACHE / "ctdb/usr/bin/ping_pong"
_OWNERS = range(3)


class ByteLockCase(LabCase):
    def setUp(self) -> None:
        super().setUp()
        self.folder = new_folder(self.node1)
        self.path = f"{self.folder}/file"
        self.node1.run(f"touch {self.path}")
        on_each(self.nodes, install_locker)
        self.lockers: list[Locker] = []

    def tearDown(self) -> None:
        self.end_lockers()
        super().tearDown()

    def end_lockers(self) -> None:
        while self.lockers:
            locker = self.lockers.pop()
            if locker.node.is_running() and locker.is_idle():
                locker.command.finish(timeout_s=30)
            locker.command.close()

    def start(self, *nodes: Node) -> list[Locker]:
        lockers = [Locker(node, self.path) for node in nodes]
        self.lockers += lockers
        return lockers

    def keys(self, kind: str) -> list[str]:
        inode = int(self.node1.run(f"stat -c %i {self.path}"))
        return etcd.keys(f"{key_prefix(SHARED)}{kind}/plock/{inode:016x}/")

    def queue(self, locker: Locker, order: str) -> None:
        """Returns once etcd shows that the order waits for a peer."""
        before = set(self.keys("wait"))
        locker.tell(order)
        wait_until(lambda: bool(set(self.keys("wait")) - before), "the wait to show")
        locker.command.check_running()
        self.assertFalse(locker.is_idle())

    def random_order(self, dice: random.Random) -> str:
        owner = dice.choice(_OWNERS)
        order = dice.choice(["try"] * 6 + ["test"] * 2 + ["close"])
        mode = dice.choice(["READ", "WRITE"] + ["UNLOCK"] * (order == "try"))
        length = dice.choice([0, 1, 1, 2, 3, 5, 8, 20])
        return f"{order} {owner} {mode} {dice.randrange(60)} {length}"

    def check_random_calls(self, turns: int) -> None:
        """Each must end as it does on the host."""
        dice = random.Random(self.rig.seed)
        lockers = self.start(*self.nodes)
        file = self.enterContext(tempfile.NamedTemporaryFile())
        models = [HostLocker(file.name) for _ in lockers]
        for model in models:
            self.addCleanup(model.end)
        for turn in range(turns):
            locker, model = dice.choice(list(zip(lockers, models)))
            order = self.random_order(dice)
            got, expected = locker.ask(order), model.ask(order)
            if order.startswith("test") and expected != "ok":
                # Of several locks that are in the way, any one may be named.
                held = ",".join(each.ask(f"list {owner}") for each in models for owner in _OWNERS)
                self.assertIn(got.rpartition(" ")[0], set(held.split(",")) - {""}, (turn, order))
            else:
                self.assertEqual(got, expected, (turn, order))
        for locker, model in zip(lockers, models):
            for owner in _OWNERS:
                self.assertEqual(locker.ask(f"list {owner}"), model.ask(f"list {owner}"))


class Calls(ByteLockCase):
    stacks = ETLM_ONLY
    on_every_kernel = True

    def test_peer_sees_a_lock_and_waits_until_a_signal_a_close_or_an_exit(self) -> None:
        holder, waiter = self.start(self.node1, self.node2)
        self.assertEqual(holder.ask("try 0 WRITE 0 10"), "ok")
        self.assertEqual(waiter.ask("test 0 READ 5 0"), f"WRITE 0 10 {-holder.pid}")
        self.assertEqual(waiter.ask("test 0 WRITE 10 0"), "ok")
        self.assertEqual(waiter.ask("try 1 READ 9 1"), "EAGAIN")

        self.queue(waiter, "wait 0 WRITE 0 10")
        waiter.signal("USR1")
        self.assertEqual(waiter.answer(), "EINTR")
        self.assertEqual(waiter.ask("list 0"), "")

        self.queue(waiter, "wait 1 WRITE 0 10")
        holder.ask("close 0")
        self.assertEqual(waiter.answer(), "ok")
        self.assertEqual(holder.ask("test 0 READ 0 1"), "WRITE 0 10 -1")

        self.queue(holder, "wait 0 READ 0 0")
        waiter.signal("KILL")
        self.assertEqual(holder.answer(), "ok")

    @slow
    def test_processes_of_one_node_wait_for_each_other_and_find_their_deadlock(self) -> None:
        first, second = self.start(self.node1, self.node1)
        self.assertEqual(first.ask("try 0 WRITE 0 1"), "ok")
        self.assertEqual(second.ask("try 0 WRITE 1 1"), "ok")
        self.assertEqual(second.ask("test 0 READ 0 1"), f"WRITE 0 1 {first.pid}")
        first.tell("wait 0 WRITE 1 1")
        wait_until(lambda: "->" in self.node1.run("cat /proc/locks"), "the wait to show")
        self.assertIn(second.ask("wait 0 WRITE 0 1"), ("EDEADLK", "EDEADLOCK"))
        self.assertEqual(second.ask("try 0 UNLOCK 0 0"), "ok")
        self.assertEqual(first.answer(), "ok")
        self.assertEqual(first.ask("list 0"), "WRITE 0 2")


class Programs(ByteLockCase):
    def test_random_calls_end_as_they_do_on_one_machine(self) -> None:
        self.check_random_calls(self.size(short=300, full=3000))

    def test_ping_pong_sees_every_nodes_writes(self) -> None:
        starter, = self.start(self.node1)
        self.assertEqual(starter.ask("try 0 WRITE 0 0"), "ok")
        players = [node.start(f"exec stdbuf -o0 {_PING_PONG} -rw {self.path} 4")
                   for node in self.nodes]
        try:
            def all_see_three() -> bool:
                for player in players:
                    player.check_running()
                return all(b"data increment = 3" in player.stdout for player in players)

            # They start together: the first would otherwise run alone, out of its cache.
            wait_until(lambda: len(self.keys("wait")) == 2
                       and "->" in self.node1.run("cat /proc/locks"), "all three to wait")
            starter.ask("close 0")
            wait_until(all_see_three, "all three to take turns")
            time.sleep(self.size(short=1, full=20))
            all_see_three()
        finally:
            for player in players:
                player.close()
        for player in players:
            increments = re.findall(rb"data increment = (\d+)", player.stdout)
            self.assertEqual(int(increments[-1]), 3)
            self.assertNotIn(b"failed", player.stdout)

    def test_sqlite_writers_lose_no_update(self) -> None:
        turns = self.size(short=8, full=100)
        sqlite = f"sqlite3 -bail -cmd '.timeout 100000' {self.folder}/db"
        self.node1.run(f"{sqlite} 'create table log(n integer primary key, node)'")
        on_each(self.nodes, lambda node: node.run(
            f"for _ in {{1..{turns}}}; do echo 'begin immediate; "
            f"insert into log select count(*), {node.number} from log; commit; "
            f"select count(*) from log;'; done | {sqlite}"))
        self.assertEqual(
            self.node2.run(f"{sqlite} 'pragma integrity_check; select count(*), max(n) from log'"),
            f"ok\n{3 * turns}|{3 * turns - 1}\n")


class Faults(ByteLockCase):
    stacks = ETLM_ONLY

    def test_locks_and_waits_outlive_the_daemons(self) -> None:
        holder, waiter = self.start(self.node1, self.node2)
        self.assertEqual(holder.ask("try 0 WRITE 0 10"), "ok")
        self.queue(waiter, "wait 0 WRITE 5 10")
        on_each(self.nodes[:2], lambda node: node.run("lab-etlmd signal KILL"))
        self.assertEqual(holder.ask("try 0 UNLOCK 5 5"), "ok")
        self.assertEqual(waiter.answer(), "ok")
        self.assertEqual(waiter.ask("try 0 READ 4 1"), "EAGAIN")

    @slow
    def test_lock_of_a_killed_node_goes_with_its_fence(self) -> None:
        holder, waiter = self.start(self.node3, self.node2)
        self.assertEqual(holder.ask("try 0 WRITE 0 10"), "ok")
        self.queue(waiter, "wait 0 WRITE 5 10")
        self.kill(self.node3)
        self.assertEqual(waiter.answer(), "ok")
        self.assertEqual(self.take_fenced(), [self.node3.name])
        self.assertEqual(waiter.ask("try 0 WRITE 0 0"), "ok")
        self.end_lockers()
        self.lab.boot(self.node3)

    @slow
    def test_cached_bytes_go_at_an_unmount_or_when_idle(self) -> None:
        for locker in self.start(self.node2, self.node3):
            self.assertEqual(locker.ask("try 0 READ 0 1"), "ok")
        self.end_lockers()
        self.assertEqual(len(self.keys("claim")), 2)
        SHARED.unmount(self.node3)
        self.assertFalse([key for key in self.keys("claim") if key.endswith(self.node3.name)])
        SHARED.mount(self.node3)
        wait_until(lambda: not self.keys("claim"), "the claim to go", timeout_s=90)


class Lockd(ByteLockCase):
    """node1 serves the folder by NFSv3 to itself, so that lockd makes the calls."""

    stacks = ETLM_ONLY

    def check_waits(self, client: Locker, peer: Locker, neighbour: Locker) -> None:
        self.queue(client, "wait 0 WRITE 0 5")
        client.signal("USR1")
        self.assertEqual(client.answer(), "EINTR")
        wait_until(lambda: not self.keys("wait"), "the wait to go")

        self.queue(client, "wait 0 WRITE 5 5")
        self.assertEqual(peer.ask("try 0 UNLOCK 0 0"), "ok")
        self.assertEqual(client.answer(), "ok")
        self.assertRegex(peer.ask("test 0 READ 0 0"), "^WRITE 5 15 -")

        self.assertEqual(neighbour.ask("try 0 WRITE 30 1"), "ok")
        client.tell("wait 0 WRITE 30 1")
        wait_until(lambda: "->" in self.node1.run("cat /proc/locks"), "the wait to show")
        neighbour.ask("close 0")
        self.assertEqual(client.answer(), "ok")

    @slow
    def test_nfs_client_and_a_peer_keep_each_other_out(self) -> None:
        nfs.serve(self.node1, self.folder)
        peer, neighbour = self.start(self.node2, self.node1)
        client = Locker(self.node1, f"{nfs.MOUNT_POINT}/file")
        self.lockers.append(client)

        self.assertEqual(peer.ask("try 0 WRITE 0 10"), "ok")
        self.assertEqual(client.ask("try 0 WRITE 5 10"), "EAGAIN")
        self.assertEqual(client.ask("try 0 WRITE 10 10"), "ok")
        self.assertRegex(peer.ask("test 0 READ 0 0"), "^WRITE 10 10 -")
        # The lockd of Linux 6.1 lets no request wait in GFS2.
        if self.lab.settings.kernel != "6.1":
            self.check_waits(client, peer, neighbour)
        client.ask("close 0")
        self.assertEqual(peer.ask("wait 0 WRITE 0 0"), "ok")
        self.end_lockers()
        nfs.stop_serving(self.node1)
