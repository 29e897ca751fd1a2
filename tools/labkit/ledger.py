# SPDX-License-Identifier: Apache-2.0
"""Keeps nodes writing, and remembers on the host what each has fsynced."""

import contextlib
import re
from collections.abc import Iterable

from .errors import LabError
from .node import Node
from .volume import SHARED, Volume
from .workload import Workload, new_folder

_SYNCED = re.compile(r"^synced (\S+) (\d+) (\w+)\n", re.MULTILINE)


class Ledger:
    def __init__(self, creator: Node, volume: Volume = SHARED) -> None:
        self._folder = new_folder(creator, volume)
        Workload("fill", [creator], self._folder).run()
        self._working: dict[Node, list[Workload]] = {}
        self._started: list[Workload] = []

    def start(self, nodes: Iterable[Node]) -> None:
        """Returns once each node has fsynced something."""
        for node in nodes:
            self._working[node] = [self._begin(name, node) for name in ("synced", "churn")]
        self.await_progress()

    def _begin(self, name: str, node: Node) -> Workload:
        # A seed of its own keeps the workload's records apart from all others.
        workload = Workload(name, [node], self._folder, seed=len(self._started) + 1)
        self._started.append(workload)
        workload.begin()
        return workload

    def await_progress(self) -> None:
        """Waits until each node has fsynced a record that it began after now."""
        for synced, churn in self._working.values():
            synced.commands[0].await_more_lines(2)
            churn.commands[0].check_running()

    def excuse(self, node: Node) -> None:
        """The node's work may fail from now on. What it reports as fsynced still counts."""
        del self._working[node]

    def restart(self, node: Node) -> int:
        """Its work may have met EIO, and nothing else. Returns how many of its processes did."""
        results = []
        for workload in self._working.pop(node):
            (command,) = workload.commands
            with contextlib.suppress(OSError):
                command.send(b"\n")
            results.append(command.finish())
        failed = [result.stderr for result in results if result.status != 0]
        if not all("Input/output error" in message for message in failed):
            raise LabError(f"{node.name}: {''.join(failed)}")
        self.start([node])
        return len(failed)

    def stop(self) -> None:
        while self._working:
            for workload in self._working.popitem()[1]:
                workload.stop()

    def verify(self, reader: Node) -> int:
        """After stop: raises unless every fsynced record is in place, and returns their number."""
        (dump,) = Workload("dump", [reader], self._folder).run()
        found = {(path, str(index), stamp) for path, _, *stamps in dump.notes("file")
                 for index, stamp in enumerate(stamps)}
        synced = self._synced()
        if lost := synced - found:
            raise LabError(f"{reader.name} misses {len(lost)} of {len(synced)} fsynced records in "
                           f"{self._folder}, such as (file, record, stamp) {min(lost)}")
        return len(synced)

    def _synced(self) -> set[tuple[str, str, str]]:
        records = set()
        for workload in self._started:
            (command,) = workload.commands
            with contextlib.suppress(LabError):
                command.catch_up()
            command.close()
            records.update(_SYNCED.findall(command.stdout.decode()))
        return records
