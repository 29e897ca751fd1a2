# SPDX-License-Identifier: Apache-2.0
"""Runs workloads on a pool of shared files, and checks the files against what was written."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from labkit.node import Node
from labkit.volume import SHARED, Volume
from labkit.workload import ENDLESS, Report, Workload, new_folder

POOL_FILES = 20
_UNWRITTEN = "0"
# Where a stamp has its writer; see workload/record.c.
_NODE_SHIFT = 56


class Pool:
    def __init__(self, creator: Node, volume: Volume = SHARED) -> None:
        self.folder = new_folder(creator, volume)
        self.reports = Workload("fill", [creator], self.folder).run()

    def run(self, name: str, nodes: Sequence[Node], operations: int, seed: int) -> list[Report]:
        """The seed must not be 0, which filled the pool."""
        reports = Workload(name, nodes, self.folder, operations, seed).run()
        self.reports += reports
        return reports

    @contextlib.contextmanager
    def churning(self, nodes: Sequence[Node]) -> Iterator[None]:
        """Keeps the nodes busy during a block. Any error that they meet is raised at its end."""
        workload = Workload("churn", nodes, self.folder, ENDLESS, seed=len(self.reports))
        workload.begin()
        yield
        self.reports += workload.stop()

    def _last_writes(self) -> dict[str, dict[int, set[str]]]:
        """By file and record, each node's last stamp.

        There can be several: GFS2 finds a file's end before it locks the file for writing, so
        appends from two nodes can land on one record, whatever the lock manager.
        """
        by_writer = {(file_id, int(index), int(stamp, 16) >> _NODE_SHIFT): stamp
                     for report in self.reports
                     for file_id, index, stamp in report.notes("wrote")}
        writes: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for (file_id, index, _), stamp in by_writer.items():
            writes[file_id][index].add(stamp)
        return writes

    def verify(self, reader: Node) -> list[str]:
        """Each file must hold the last write to each of its records. Returns the files' paths."""
        writes = self._last_writes()
        (dump,) = Workload("dump", [reader], self.folder).run()
        for path, file_id, *stamps in dump.notes("file"):
            written = dict(writes[file_id])
            found = {index: stamp for index, stamp in enumerate(stamps) if stamp != _UNWRITTEN}
            if found.keys() != written.keys() or any(
                    stamp not in written[index] for index, stamp in found.items()):
                raise AssertionError(f"{reader.name} reads {found} in {path}, not {written}")
        return [path for path, *_ in dump.notes("file")]
