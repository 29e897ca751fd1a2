# SPDX-License-Identifier: Apache-2.0
"""One lab as the workloads see it: who plays which part, and how work is timed."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from .. import etcd, host, paths
from ..errors import LabError
from ..lab import Lab, on_each
from ..node import Node
from ..volume import SHARED
from ..workload import ENDLESS, FILE_BYTES, Report, Workload, new_folder
from .results import SECONDS, Sample

NODES = 3
# For work whose speed differs too much between the stacks for any one size to suit them all.
LIMIT_S = 3
_TIMEOUT_S = 240
_AGEING_TIMEOUT_S = 600
_CHECK_TIMEOUT_S = 20
_WARM_UP_FILES = 100

_Fixture = TypeVar("_Fixture")


def total_rate(reports: list[Report]) -> Sample:
    operations = sum(report.operations for report in reports)
    return Sample(operations / max(report.seconds for report in reports), "ops/s", operations)


class Workbench:
    """Where only one node can mount, it plays every part, with a process for each."""

    def __init__(self, lab: Lab, seed: int, file_bytes: int) -> None:
        self.lab = lab
        self.seed = seed
        self.file_bytes = file_bytes
        self.players = lab.mounters * (NODES // len(lab.mounters))
        self.node, self.peer = self.players[:2]
        self._timeout_s = max(_TIMEOUT_S, self.scaled(_TIMEOUT_S))
        self._fixtures: dict[object, object] = {}

    def shared(self, make: Callable[["Workbench"], _Fixture]) -> _Fixture:
        """What `make` returns. It runs only for the first workload that asks."""
        if make not in self._fixtures:
            self._fixtures[make] = make(self)
        return cast(_Fixture, self._fixtures[make])

    def discard_fixtures(self) -> None:
        self._fixtures.clear()

    def scaled(self, size: int) -> int:
        return math.ceil(size * self.lab.settings.scale)

    def workload(self, name: str, nodes: Sequence[Node], folder: str, operations: int = ENDLESS,
                 limit_s: float = LIMIT_S, file_bytes: int = FILE_BYTES) -> Workload:
        return Workload(name, nodes, folder, operations, self.seed,
                        limit_s=limit_s * self.lab.settings.scale, file_bytes=file_bytes,
                        timeout_s=self._timeout_s)

    def _peak_kib(self, then_reset: bool) -> int:
        """Of the largest of the nodes' daemons."""
        script = (f"for pid in $(pidof {self.lab.stack.daemon}); do grep VmHWM /proc/$pid/status; "
                  f"{'echo 5 >/proc/$pid/clear_refs;' if then_reset else ''} done")
        return max(int(kib) for node in self.lab.running_nodes()
                   for kib in re.findall(r"\d+", node.run(script)) or [0])

    def with_costs(self, measure: Callable[[], Sample]) -> Sample:
        if not self.lab.stack.uses_etcd:
            return measure()
        self._peak_kib(then_reset=True)
        first_revision = etcd.revision()
        sample = measure()
        self._await_deferred_commits()
        return replace(sample, commits=etcd.revision() - first_revision,
                       peak_mib=self._peak_kib(then_reset=False) / 1024)

    def rate(self, *workloads: Workload,
             combine: Callable[[list[Report]], Sample] = total_rate) -> Sample:
        """Runs the workloads at once."""
        def measure() -> Sample:
            for workload in workloads:
                workload.begin()
            for workload in workloads:
                workload.await_done()
            return combine([report for workload in workloads for report in workload.finish()])

        return self.with_costs(measure)

    def duration(self, node: Node, command: str) -> Sample:
        """On the guest's clock."""
        def measure() -> Sample:
            start, end = node.run(f"start=$EPOCHREALTIME && {command} >/dev/null && "
                                  "echo $start $EPOCHREALTIME", self._timeout_s).split()
            return Sample(float(end) - float(start), SECONDS)

        return self.with_costs(measure)

    def remount(self, nodes: Iterable[Node]) -> None:
        """Dropping caches forgets less: DLM keeps unused resources, and etlm keeps claims."""
        distinct = set(nodes)
        on_each(distinct, self.lab.stack.unmount)
        on_each(distinct, self.lab.stack.mount)

    def settle(self) -> None:
        """So that a workload does not pay for writing back what came before it."""
        on_each(self.lab.mounters, lambda node: node.run(f"sync -f {SHARED.mount_point}"))
        if self.lab.settings.on_host:
            host.run("sync", "-f", paths.STATE)
        self._await_deferred_commits()

    def _await_deferred_commits(self) -> None:
        if self.lab.stack.defers_commits:
            etcd.await_stillness()

    def warm_up(self) -> None:
        """Emulation is slow the first time through any code."""
        def exercise(node: Node) -> None:
            folder = new_folder(node)
            neighbour = self.players[node.number % NODES]
            for name, worker in (("create", node), ("read", neighbour), ("unlink", node)):
                self.workload(name, [worker], folder, _WARM_UP_FILES, limit_s=0).run()

        on_each(self.lab.mounters, exercise)
        # New files reuse the dead ones' numbers, whose locks the neighbours would still hold.
        self.remount(self.lab.mounters)

    def age(self) -> None:
        """With lock_nolock, which is quick, and leaves the same holes for every stack."""
        self.lab.unmount()
        self.node.run(SHARED.mount_command("lockproto=lock_nolock"))
        Workload("age", [self.node], new_folder(self.node), seed=self.seed,
                 timeout_s=_AGEING_TIMEOUT_S).run()
        SHARED.unmount(self.node)
        self.lab.mount()

    def is_sound(self) -> bool:
        """Whether the lab is still fit for measuring, after a workload has failed."""
        probe = f"{SHARED.mount_point}/probe"
        try:
            for node in self.lab.mounters:
                node.run(f"mountpoint {SHARED.mount_point} && echo >{probe} && sync {probe}",
                         _CHECK_TIMEOUT_S)
            return not any(node.kernel_trouble() for node in self.lab.mounters)
        except LabError:
            return False
