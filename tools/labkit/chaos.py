# SPDX-License-Identifier: Apache-2.0
"""Random faults, one at a time, under work on every node."""

import random
import time
from collections.abc import Callable

from . import etcd, fsck
from .errors import LabError
from .lab import Lab
from .ledger import Ledger
from .node import Node
from .slots import await_eviction
from .workload import new_folder

# Well within a lease, so it must fence nobody.
_LONGEST_BLIP_S = 0.5

# The ledger's work mostly waits for locks. This takes the rest of the CPU and the disk.
_BULK_WORK = """set -e; cd {folder}; until read -t 0; do
    mkdir files; echo data | tee files/{{1..500}} >/dev/null
    dd if=/dev/zero of=files/big bs=1M count=32 conv=fsync status=none; rm -r files
done"""

Action = Callable[[Node], None]


class Chaos:
    def __init__(self, lab: Lab, seed: int) -> None:
        self._lab = lab
        self._chance = random.Random(seed)
        self._ledger = Ledger(lab.nodes[0])
        self._faults: dict[str, Action] = {
            "kill": self._kill,
            "long pause": lambda node: self._isolate(node, Node.pause, Node.resume),
            "long cut": lambda node: self._isolate(node, Node.cut, Node.heal),
            "short pause": lambda node: self._blip(node, Node.pause, Node.resume),
            "short cut": lambda node: self._blip(node, Node.cut, Node.heal),
            "etlmd kill": self._kill_daemon,
            "etcd stop": self._stop_etcd_member,
        }

    def run(self, faults: int, minutes: float) -> None:
        """Injects the faults, keeps up the load until the minutes have passed, and checks."""
        start = time.monotonic()
        self._ledger.start(self._lab.nodes)
        for number in range(1, faults + 1):
            name = self._chance.choice(list(self._faults))
            node = self._chance.choice(self._lab.nodes)
            print(f"{time.monotonic() - start:4.0f} s  fault {number}: {name} {node.number}",
                  flush=True)
            self._faults[name](node)
            self._ledger.await_progress()
        self._load_fully(until=start + 60 * minutes)
        self._ledger.stop()

        records = self._ledger.verify(self._lab.nodes[0])
        for node in self._lab.nodes:
            _check_kernel(node)
        fsck.await_deferred_deletes()
        orphans = self._lab.fsck_after_crash() if faults else 0
        self._lab.fsck()
        self._lab.mount()
        print(f"{faults} faults in {time.monotonic() - start:.0f} s: all {records} fsynced records "
              f"are there, no survivor withdrew, and fsck finds no damage ({orphans} orphans)")

    def _load_fully(self, until: float) -> None:
        workers = [node.start(_BULK_WORK.format(folder=new_folder(node)))
                   for node in self._lab.nodes]
        while time.monotonic() < until:
            time.sleep(1)
            self._ledger.await_progress()
        for worker in workers:
            worker.succeed()

    def _condemn(self, node: Node) -> None:
        # Its kernel log goes with it.
        _check_kernel(node)
        self._ledger.excuse(node)

    def _reboot(self, node: Node) -> None:
        self._ledger.await_progress()
        node.kill()
        self._lab.boot(node)
        self._ledger.start([node])

    def _kill(self, node: Node) -> None:
        self._condemn(node)
        node.kill()
        self._reboot(node)

    def _isolate(self, node: Node, begin: Action, end: Action) -> None:
        self._condemn(node)
        begin(node)
        await_eviction(node)
        # A reservation leaves the node running, and free to do its worst.
        if node.is_running():
            end(node)
            node.await_withdraw()
        self._reboot(node)

    def _blip(self, node: Node, begin: Action, end: Action) -> None:
        begin(node)
        time.sleep(self._chance.uniform(0, _LONGEST_BLIP_S))
        end(node)

    def _kill_daemon(self, node: Node) -> None:
        node.run("lab-etlmd signal KILL")
        self._lab.stack.join(node)

    def _stop_etcd_member(self, node: Node) -> None:
        member = etcd.MEMBERS[(node.number - 1) % len(etcd.MEMBERS)]
        etcd.stop([member])
        self._ledger.await_progress()
        etcd.start([member])


def _check_kernel(node: Node) -> None:
    if trouble := node.kernel_trouble():
        raise LabError("\n".join([f"{node.name}'s kernel reports trouble:", *trouble]))
