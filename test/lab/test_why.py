# SPDX-License-Identifier: Apache-2.0
"""etlm why, on locks that are really stuck."""

import json
from collections.abc import Callable
from typing import Any

from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd
from labkit.errors import LabError
from labkit.lab import on_each
from labkit.node import Node
from labkit.volume import SPARE
from labkit.waiting import wait_until
from labkit.workload import new_folder
from lockers import Locker, install_locker

Report = dict[str, Any]

_LIMIT_S = 2
_MAPPED = "stalling"


def parties(report: Report, lock_type: str, role: str) -> list[tuple[str, str | None]]:
    """The node and the process's name of each holder or waiter."""
    return [(party["node"], (party["process"] or {}).get("name")) for lock in report["locks"]
            if lock["lock"].startswith(f"{lock_type}/") for party in lock[role]]


def says(words: str) -> Callable[[Report], bool]:
    return lambda report: words in json.dumps(report)


class Why(LabCase):
    stacks = ETLM_ONLY

    def ask(self, node: Node, words: str, is_final: Callable[[Report], bool]) -> Report:
        """Asks until the waiters have settled, and a busy host has let one answer be in time."""
        report: Report = {}

        def answers_in_time() -> bool:
            nonlocal report
            result = node.attempt(f"TIMEFORMAT=%R; time etlm why --json {words} | cat")
            report = json.loads(result.stdout)
            report["took_s"] = float(result.stderr.split()[-1])
            return "error" not in report and is_final(report) and report["took_s"] < _LIMIT_S

        try:
            wait_until(answers_in_time, f"etlm why {words}", timeout_s=40)
        except LabError as error:
            raise AssertionError(json.dumps(report, indent=1)) from error
        self.remarks.append(f"{report['took_s']} s")
        return report

    def mount_spare_to_stall(self) -> None:
        """On node 2 the disk lies under a device that can be suspended."""
        SPARE.format(journals=2)
        SPARE.mount(self.node1)
        self.node2.run(
            f"modprobe dm-mod && dmsetup --noudevsync create {_MAPPED} --table "
            f"\"0 $(blockdev --getsz {SPARE.device}) linear {SPARE.device} 0\" && "
            f"dmsetup mknodes && mkdir -p {SPARE.mount_point} && "
            f"mount -t gfs2 -o noatime /dev/mapper/{_MAPPED} {SPARE.mount_point}")

    def test_names_the_process_behind_each_kind_of_lock(self) -> None:
        top = SPARE.mount_point
        odd = f"{top}/$'odd\\n\\xff'"
        read = f"dd if={top}/data iflag=direct of=/dev/null bs=64k status=none"
        self.mount_spare_to_stall()
        self.node2.run(f"cd {top} && mkdir busy && touch {odd} bytes && "
                       f"head -c 64k /dev/zero >data && {read}")
        on_each([self.node1, self.node2], install_locker)
        holder, waiter = Locker(self.node2, f"{top}/bytes"), Locker(self.node1, f"{top}/bytes")
        flock = self.hold_flock(self.node2, odd)
        self.assertEqual(holder.ask("try 0 WRITE 10 10"), "ok")
        waiter.tell("wait 0 READ 15 1")
        stuck = [self.node1.start(f"flock {odd} true")]
        self.ask(self.node1, "--longer-than 0s", lambda report: len(report["locks"]) == 2)

        self.node2.run(f"touch {top}/busy/new && dmsetup suspend --nolockfs {_MAPPED}")
        stuck.append(self.node2.start(read))
        self.ask(self.node1, f"{top}/data", says('"state": "D"'))
        stuck.append(self.node1.start(f"cat {top}/data >/dev/null"))

        report = self.ask(self.node1, "--longer-than 1s",
                          lambda report: len(report["locks"]) == 3 and not report["problems"])
        self.assertEqual(parties(report, "inode", "waiters"), [("node1", "cat")])
        self.assertEqual(parties(report, "inode", "holders"), [("node2", "dd")])
        self.assertEqual(parties(report, "flock", "waiters"), [("node1", "flock")])
        self.assertIn(("node2", "flock"), parties(report, "flock", "holders"))
        locks = {lock["lock"].split("/")[0]: lock for lock in report["locks"]}
        self.assertEqual(locks["flock"]["path"], f"{top}/odd\\x0a\\xff")
        self.assertEqual(
            [(party["process"]["pid"], party["bytes"]["first"])
             for party in locks["plock"]["waiters"] + locks["plock"]["holders"]],
            [(waiter.pid, 15), (holder.pid, 10)])
        for lock in locks.values():
            self.assertGreaterEqual(lock["holders"][0]["process"]["idle_ms"], 900)

        report = self.ask(self.node1, f"{top}/busy/new", says("it is writing its changes"))
        self.assertEqual(report["locks"][0]["path"], f"{top}/busy")

        self.node2.run(f"dmsetup --noudevsync resume {_MAPPED}")
        for command in (flock, holder.command, waiter.command, *stuck):
            command.succeed()
        self.ask(self.node1, "", lambda report: not report["waiting"] and not report["problems"])
        wait_until(lambda: not etcd.keys("/etlm/lab/inquiry/"), "the questions to go")
        SPARE.unmount(self.node1)
        self.node2.run(f"umount {top} && dmsetup --noudevsync remove {_MAPPED}")

    @slow
    def test_names_a_deadlock_between_nodes(self) -> None:
        path = f"{new_folder(self.node1)}/bytes"
        self.node1.run(f"touch {path}")
        on_each([self.node1, self.node2], install_locker)
        lockers = [Locker(self.node1, path), Locker(self.node2, path)]
        for byte, locker in enumerate(lockers):
            self.assertEqual(locker.ask(f"try 0 WRITE {byte} 1"), "ok")
        for byte, locker in enumerate(lockers):
            locker.tell(f"wait 0 WRITE {1 - byte} 1")

        report = self.ask(self.node3, "", says('"certain": true'))
        self.assertCountEqual(
            [(step["node"], step["process"]["pid"]) for step in report["cycles"][0]["steps"]],
            [(locker.node.name, locker.pid) for locker in lockers])
        lockers[0].signal("USR1")
        for locker in lockers:
            locker.command.succeed()

    @slow
    def test_explains_a_freeze_a_frozen_daemon_and_a_lost_etcd(self) -> None:
        folder = new_folder(self.node1)
        self.node2.run("fsfreeze -f /mnt/shared")
        report = self.ask(self.node1, "", says("it has frozen the volume"))
        self.assertEqual([node for node, _ in parties(report, "nondisk", "holders")], ["node2"])
        self.node2.run("fsfreeze -u /mnt/shared")

        holder = self.hold_flock(self.node2, f"{folder}/lock")
        remote = self.node1.start(f"flock {folder}/lock true")
        local = self.node2.start(f"flock {folder}/lock true")
        self.ask(self.node3, "", lambda report: len(parties(report, "flock", "waiters")) == 2)
        self.node2.run("lab-etlmd signal STOP")
        self.ask(self.node1, f"{folder}/lock", says("its etlmd does not answer"))
        self.ask(self.node2, "", says("this node's etlmd does not answer"))
        self.node2.run("lab-etlmd signal CONT")

        etcd.stop()
        report = self.ask(self.node2, "", says("etcd does not answer"))
        self.assertEqual(parties(report, "flock", "waiters"), [("node2", "flock")])
        self.assertIn(("node2", "flock"), parties(report, "flock", "holders"))
        etcd.start()
        for command in (holder, remote, local):
            command.succeed()
