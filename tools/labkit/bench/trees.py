# SPDX-License-Identifier: Apache-2.0
"""Workloads on trees of files of one size."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..node import Node
from ..workload import Workload, new_folder
from .results import Sample
from .workbench import LIMIT_S, Workbench

_FILES = 2000
_FILES_FOR_PEER = 1000
_FILES_EACH_IN_PARALLEL = 700
# Larger files come in smaller numbers, so that they fit the volume and the guests' memory.
_MOST_BYTES_AT_FULL_NUMBER = 256 << 10


@dataclass
class _Tree:
    bench: Workbench
    folder: str
    files: int
    # The nodes that may remember its files or their locks.
    users: set[Node]

    @staticmethod
    def plan(bench: Workbench, owner: Node, files: int) -> "_Tree":
        files = bench.scaled(min(files, files * _MOST_BYTES_AT_FULL_NUMBER // bench.file_bytes))
        return _Tree(bench, new_folder(owner), files, set())

    def workload(self, name: str, nodes: Sequence[Node], limit_s: float = LIMIT_S) -> Workload:
        self.users.update(nodes)
        return self.bench.workload(name, nodes, self.folder, self.files, limit_s,
                                   self.bench.file_bytes)

    def creation(self, owner: Node) -> Workload:
        return self.workload("create", [owner], limit_s=0)

    def rate(self, name: str, *nodes: Node) -> Sample:
        return self.bench.rate(self.workload(name, nodes))

    def forget(self) -> None:
        self.bench.remount(self.users)
        self.users.clear()

    def unlink_rate(self) -> Sample:
        sample = self.rate("unlink", self.bench.node)
        # Or a later workload would pay for getting rid of the dead files' locks.
        self.forget()
        return sample


def _create_main_tree(bench: Workbench) -> tuple[_Tree, Sample]:
    tree = _Tree.plan(bench, bench.node, _FILES)
    return tree, bench.rate(tree.creation(bench.node))


def _main_tree(bench: Workbench) -> _Tree:
    return bench.shared(_create_main_tree)[0]


def _cold_tree(bench: Workbench) -> _Tree:
    tree = _main_tree(bench)
    tree.forget()
    return tree


def _dropped_tree(bench: Workbench) -> _Tree:
    """Its writer has just used every file, and then dropped its caches."""
    tree = _main_tree(bench)
    tree.workload("stat", [bench.node], limit_s=0).run()
    bench.node.run("lab-drop-caches")
    return tree


def _fresh_tree(bench: Workbench) -> _Tree:
    tree = _Tree.plan(bench, bench.node, _FILES_FOR_PEER)
    tree.creation(bench.node).run()
    if bench.peer == bench.node:
        # A real peer would have to read the disk.
        tree.forget()
    return tree


def _read_fresh_tree(bench: Workbench) -> tuple[_Tree, Sample]:
    tree = _fresh_tree(bench)
    sample = tree.rate("read", bench.peer)
    # Any others are not in the peer's cache.
    tree.files = sample.operations
    return tree, sample


def create(bench: Workbench) -> Sample:
    return bench.shared(_create_main_tree)[1]


def repeat_stat(bench: Workbench) -> Sample:
    return _dropped_tree(bench).rate("stat", bench.node)


def other_stat(bench: Workbench) -> Sample:
    return _dropped_tree(bench).rate("stat", bench.peer)


def cold_stat(bench: Workbench) -> Sample:
    return _cold_tree(bench).rate("stat", bench.node)


def shared_read(bench: Workbench) -> Sample:
    return _cold_tree(bench).rate("read", *bench.players)


def cold_unlink(bench: Workbench) -> Sample:
    return _cold_tree(bench).unlink_rate()


def parallel_create(bench: Workbench) -> Sample:
    return bench.rate(*(_Tree.plan(bench, node, _FILES_EACH_IN_PARALLEL).creation(node)
                        for node in bench.players))


def peer_stat(bench: Workbench) -> Sample:
    return _fresh_tree(bench).rate("stat", bench.peer)


def peer_read(bench: Workbench) -> Sample:
    return bench.shared(_read_fresh_tree)[1]


def peer_unlink(bench: Workbench) -> Sample:
    return bench.shared(_read_fresh_tree)[0].unlink_rate()
