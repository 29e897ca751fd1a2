# SPDX-License-Identifier: Apache-2.0
"""What tools/bench measures. To add a benchmark, add a method and list it in BENCHMARKS."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from . import etcd
from .errors import LabError
from .lab import Lab
from .volume import SHARED
from .workload import Workload, new_folder

NODES = 3
FILES = 4000
CHURN_OPERATIONS = 500


@dataclass(frozen=True)
class Sample:
    value: float
    # A rate in "ops/s", over all the nodes that work, or a time in "s".
    unit: str
    commits_per_operation: float | None = None


class Bench:
    """One lab for one round. The benchmarks share a tree of files, to save making it anew."""

    def __init__(self, lab: Lab, round_number: int) -> None:
        self.lab = lab
        self.round_number = round_number
        self.node = lab.mounters[0]
        self._tree: str | None = None

    def warm_up(self) -> None:
        """Emulation is slow the first time through any code."""
        folder = new_folder(self.node)
        for name in ("create", "stat", "unlink"):
            Workload(name, [self.node], folder, FILES // 20).run()
            self._drop_caches()

    def _drop_caches(self) -> None:
        self.node.run("lab-drop-caches")

    def _forget_everything(self) -> None:
        """Dropping caches is not enough: DLM keeps unused resources, and etlm keeps claims."""
        SHARED.unmount(self.node)
        SHARED.mount(self.node)
        self._drop_caches()

    def _existing_tree(self) -> str:
        if self._tree is None:
            self._new_tree().run()
        assert self._tree is not None
        return self._tree

    def _new_tree(self) -> Workload:
        self._tree = new_folder(self.node)
        return Workload("create", [self.node], self._tree, FILES)

    def _rate(self, workload: Workload) -> Sample:
        first_revision = etcd.revision() if self.lab.stack.uses_etcd else None
        reports = workload.run()
        operations = sum(report.operations for report in reports)
        return Sample(
            operations / max(report.seconds for report in reports), "ops/s",
            None if first_revision is None else (etcd.revision() - first_revision) / operations)

    def create(self) -> Sample:
        return self._rate(self._new_tree())

    def cold_stat(self) -> Sample:
        tree = self._existing_tree()
        self._forget_everything()
        return self._rate(Workload("stat", [self.node], tree, FILES))

    def repeat_stat(self) -> Sample:
        tree = self._existing_tree()
        Workload("stat", [self.node], tree, FILES).run()
        self._drop_caches()
        return self._rate(Workload("stat", [self.node], tree, FILES))

    def cold_unlink(self) -> Sample:
        tree, self._tree = self._existing_tree(), None
        self._forget_everything()
        return self._rate(Workload("unlink", [self.node], tree, FILES))

    def churn(self) -> Sample:
        folder = new_folder(self.node)
        Workload("fill", [self.node], folder).run()
        # lock_nolock has one node, which then plays every part.
        players = self.lab.mounters * (NODES // len(self.lab.mounters))
        return self._rate(Workload("churn", players, folder, CHURN_OPERATIONS, self.round_number))

    def failover(self) -> Sample:
        """Leaves a node dead."""
        victim = self.lab.mounters[-1]
        path = f"{new_folder(victim)}/file"
        victim.run(f"echo victim >{path} && sync {path}")
        writer = self.node.start(f"echo ready; read; echo survivor >>{path} && sync {path}")
        writer.await_line("ready")
        start = time.monotonic()
        victim.kill()
        writer.succeed()
        seconds = time.monotonic() - start
        if self.node.run(f"cat {path}") != "victim\nsurvivor\n":
            raise LabError(f"{path} has lost a write")
        return Sample(seconds, "s")


# In the order in which they run.
BENCHMARKS: dict[str, Callable[[Bench], Sample]] = {
    "create": Bench.create,
    "cold-stat": Bench.cold_stat,
    "repeat-stat": Bench.repeat_stat,
    "cold-unlink": Bench.cold_unlink,
    "churn": Bench.churn,
    "failover": Bench.failover,
}
NEED_A_PEER = {"failover"}
