# SPDX-License-Identifier: Apache-2.0
"""Random faults, one at a time, under work on every node."""

import random
import time
from collections import Counter
from collections.abc import Callable

from . import etcd, fsck
from .errors import LabError
from .etcd_growth import EtcdGrowth
from .fuse_stacks import Etlmfs
from .lab import Lab
from .ledger import Ledger
from .node import Node
from .slots import await_eviction
from .waiting import wait_until
from .workload import new_folder

# Well within a lease, so it must fence nobody.
_LONGEST_BLIP_S = 0.5
# Past the session of etlmfs's inode locks, and within its membership.
_LAPSE_S = (3, 5)
# Several rounds of the upkeep that takes arenas back.
_ARENAS_STAY_S = 4

# The ledger's work mostly waits for locks. This takes the rest of the CPU and the disk.
_BULK_WORK = """set -e; cd {folder}; until read -t 0; do
    mkdir files; echo data | tee files/{{1..500}} >/dev/null
    dd if=/dev/zero of=files/big bs=1M count=32 conv=fsync status=none; rm -r files
done"""

Action = Callable[[Node], None]


class Chaos:
    """What the stacks have in common."""

    def __init__(self, lab: Lab, seed: int) -> None:
        self._lab = lab
        self._chance = random.Random(seed)
        self._ledger = Ledger(lab.nodes[0])
        self._faults: dict[str, Action] = {
            "kill": self._kill,
            "long pause": lambda node: self._isolate(node, "pause", "resume"),
            "long cut": lambda node: self._isolate(node, "cut", "heal"),
            "short pause": lambda node: self._blip(node, "pause", "resume"),
            "short cut": lambda node: self._blip(node, "cut", "heal"),
            **self._own_faults(),
            "etcd stop": self._stop_etcd_member,
        }

    def run(self, faults: int, minutes: float) -> None:
        """Goes on until both the faults and the minutes are over, and checks."""
        start = time.monotonic()
        self._ledger.start(self._lab.nodes)
        injected: Counter[str] = Counter()
        until = start + 60 * minutes
        growth = EtcdGrowth(self._lab.settings.etcd_quota_mib)
        while injected.total() < faults or (faults > 0 and time.monotonic() < until):
            name = self._chance.choice(list(self._faults))
            node = self._chance.choice(self._lab.nodes)
            print(f"{time.monotonic() - start:4.0f} s  {growth.sample()}  "
                  f"fault {injected.total() + 1}: {name} {node.number}", flush=True)
            self._faults[name](node)
            injected[name] += 1
            self._ledger.await_progress()
        self._load_fully(until)
        self._ledger.stop()

        records = self._ledger.verify(self._lab.nodes[0])
        for node in self._lab.nodes:
            _check_kernel(node)
        findings = self._check_volume(faults > 0)
        self._lab.mount()
        print(", ".join(f"{count} {name}" for name, count in injected.most_common()))
        print(f"{injected.total()} faults in {time.monotonic() - start:.0f} s: all {records} "
              f"fsynced records are there, {findings}")
        growth.judge()

    def _own_faults(self) -> dict[str, Action]:
        raise NotImplementedError

    def _await_eviction(self, node: Node) -> None:
        raise NotImplementedError

    def _await_giving_up(self, node: Node) -> None:
        """The node has been fenced, and runs again."""
        raise NotImplementedError

    def _check_volume(self, after_faults: bool) -> str:
        raise NotImplementedError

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
        self._await_eviction(node)
        self._reboot(node)

    def _isolate(self, node: Node, begin: str, end: str) -> None:
        self._condemn(node)
        getattr(node, begin)()
        self._await_eviction(node)
        # Only the agent ends the node. Otherwise it is free to do its worst.
        if node.is_running():
            getattr(node, end)()
            self._await_giving_up(node)
        self._reboot(node)

    def _blip(self, node: Node, begin: str, end: str,
              bounds_s: tuple[float, float] = (0, _LONGEST_BLIP_S)) -> None:
        getattr(node, begin)()
        time.sleep(self._chance.uniform(*bounds_s))
        getattr(node, end)()

    def _stop_etcd_member(self, node: Node) -> None:
        member = etcd.MEMBERS[(node.number - 1) % len(etcd.MEMBERS)]
        etcd.stop([member])
        self._ledger.await_progress()
        etcd.start([member])


class Gfs2Chaos(Chaos):
    def _own_faults(self) -> dict[str, Action]:
        return {"etlmd kill": self._kill_daemon}

    def _kill_daemon(self, node: Node) -> None:
        node.run("lab-etlmd signal KILL")
        self._lab.stack.join(node)

    def _await_eviction(self, node: Node) -> None:
        await_eviction(node)

    def _await_giving_up(self, node: Node) -> None:
        node.await_withdraw()

    def _check_volume(self, after_faults: bool) -> str:
        fsck.await_deferred_deletes()
        orphans = self._lab.fsck_after_crash() if after_faults else 0
        self._lab.fsck()
        return f"no survivor withdrew, and fsck finds no damage ({orphans} orphans)"


class EtlmfsChaos(Chaos):
    def __init__(self, lab: Lab, seed: int) -> None:
        super().__init__(lab, seed)
        self._lapsed: set[Node] = set()
        self._refusals = 0
        self._self_fences = 0

    def _own_faults(self) -> dict[str, Action]:
        return {"mount kill": self._kill_mount,
                "lapse by pause": lambda node: self._lapse(node, "pause", "resume"),
                "lapse by cut": lambda node: self._lapse(node, "cut", "heal")}

    def _kill_mount(self, node: Node) -> None:
        self._ledger.excuse(node)
        node.run("lab-etlmfs signal KILL")
        Etlmfs.await_exit(node)
        self._lab.stack.mount(node)
        self._ledger.start([node])

    def _lapse(self, node: Node, begin: str, end: str) -> None:
        """Peers take its inode locks. It must stay mounted, and may lose what it has not synced."""
        self._blip(node, begin, end, _LAPSE_S)
        self._lapsed.add(node)
        self._refusals += self._ledger.restart(node)

    def _await_eviction(self, node: Node) -> None:
        Etlmfs.await_eviction(node)
        check_arenas_of_fenced(self._lab, node)

    def _await_giving_up(self, node: Node) -> None:
        if (status := Etlmfs.await_exit(node)) != Etlmfs.exit_fenced:
            raise LabError(f"{node.name}'s fenced mount ended with status {status}")
        self._self_fences += 1

    def _check_volume(self, after_faults: bool) -> str:
        for node in self._lapsed:
            if (status := Etlmfs.end_mount(node)) not in (0, Etlmfs.exit_lost_writes):
                raise LabError(f"{node.name}'s mount ended with status {status}")
        self._lab.fsck()
        return (f"no survivor met an error, and fsck --data finds no damage ({self._refusals} "
                f"processes got EIO after a lapse, {self._self_fences} mounts fenced themselves)")


def check_arenas_of_fenced(lab: Lab, node: Node) -> None:
    """They come back after a fence that stops its writes. On the host there is only the timer."""
    if not lab.settings.on_host:
        wait_until(lambda: not Etlmfs.arenas_of(node), f"{node.name}'s arenas to come back")
        return
    arenas = Etlmfs.arenas_of(node)
    time.sleep(_ARENAS_STAY_S)
    if not arenas or Etlmfs.arenas_of(node) != arenas:
        raise LabError(f"{node.name}'s arenas were not set aside, though it may still write")


def _check_kernel(node: Node) -> None:
    if trouble := node.kernel_trouble():
        raise LabError("\n".join([f"{node.name}'s kernel reports trouble:", *trouble]))
