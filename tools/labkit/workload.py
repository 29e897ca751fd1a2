# SPDX-License-Identifier: Apache-2.0
"""Drives lab-workload on several nodes in step. workload/run.h has the protocol."""

from collections.abc import Sequence
from dataclasses import dataclass

from .node import Node
from .volume import SHARED, Volume

# As a number of operations: work until told to stop, or until the time limit.
ENDLESS = 0
FILE_BYTES = 1024
_TIMEOUT_S = 300


@dataclass(frozen=True)
class Report:
    """What one node did."""

    operations: int
    seconds: float
    longest_wait_s: float
    lines: list[list[str]]

    @staticmethod
    def parse(output: str) -> "Report":
        lines = [line.split() for line in output.splitlines()]
        operations, elapsed_ns, longest_ns = map(int, lines[-1][1:])
        return Report(operations, elapsed_ns / 1e9, longest_ns / 1e9, lines)

    def notes(self, kind: str) -> list[list[str]]:
        return [line[1:] for line in self.lines if line[0] == kind]


class Workload:
    """Once made, every node is ready and none has begun."""

    def __init__(self, name: str, nodes: Sequence[Node], folder: str, operations: int = ENDLESS,
                 seed: int = 0, *, limit_s: float = 0, file_bytes: int = FILE_BYTES,
                 timeout_s: float = _TIMEOUT_S) -> None:
        """With `limit_s`, a node also stops once it has worked for that long."""
        self._timeout_s = timeout_s
        program = f"lab-workload -t {round(limit_s * 1000)} -b {file_bytes}"
        self.commands = [
            node.start(f"exec {program} {name} {folder} {rank} {len(nodes)} {operations} {seed}")
            for rank, node in enumerate(nodes, start=1)]
        self._await("ready")

    def _await(self, line: str) -> None:
        for command in self.commands:
            command.await_line(line, self._timeout_s)

    def _nudge(self) -> None:
        for command in self.commands:
            command.send(b"\n")

    def begin(self) -> None:
        self._nudge()

    def await_done(self) -> None:
        """Each node keeps its files open until finish."""
        self._await("done")

    def finish(self) -> list[Report]:
        self.await_done()
        for command in self.commands:
            command.end_input()
        return [Report.parse(command.succeed(self._timeout_s)) for command in self.commands]

    def stop(self) -> list[Report]:
        """Finishes an endless workload."""
        self._nudge()
        return self.finish()

    def run(self) -> list[Report]:
        self.begin()
        return self.finish()


def new_folder(node: Node, volume: Volume = SHARED) -> str:
    return node.run(f"mktemp --directory --tmpdir={volume.mount_point}").strip()
