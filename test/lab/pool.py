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

    def verify(self, reader: Node) -> list[str]:
        """Each file must hold the last write to each of its records. Returns the files' paths."""
        written: dict[str, dict[int, str]] = defaultdict(dict)
        for report in self.reports:
            for file_id, index, stamp in report.notes("wrote"):
                earlier = written[file_id].get(int(index), stamp)
                # A stamp starts with its node, and nodes never write each other's records.
                if earlier[0] != stamp[0]:
                    raise AssertionError(f"{stamp} and {earlier} were both put at record {index}")
                written[file_id][int(index)] = stamp

        (dump,) = Workload("dump", [reader], self.folder).run()
        for path, file_id, *stamps in dump.notes("file"):
            found = {index: stamp for index, stamp in enumerate(stamps) if stamp != _UNWRITTEN}
            if found != written[file_id]:
                raise AssertionError(
                    f"{reader.name} reads {found} in {path}, not {written[file_id]}")
        return [path for path, *_ in dump.notes("file")]
