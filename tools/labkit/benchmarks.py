# SPDX-License-Identifier: Apache-2.0
"""What tools/bench measures. To add a benchmark, add a method and list it in BENCHMARKS."""

from collections.abc import Callable

from .lab import Lab
from .volume import SHARED
from .workload import Workload, new_folder

NODES = 3
FILES = 4000
CHURN_OPERATIONS = 500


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
            self.create().run()
        assert self._tree is not None
        return self._tree

    def create(self) -> Workload:
        self._tree = new_folder(self.node)
        return Workload("create", [self.node], self._tree, FILES)

    def cold_stat(self) -> Workload:
        tree = self._existing_tree()
        self._forget_everything()
        return Workload("stat", [self.node], tree, FILES)

    def repeat_stat(self) -> Workload:
        tree = self._existing_tree()
        Workload("stat", [self.node], tree, FILES).run()
        self._drop_caches()
        return Workload("stat", [self.node], tree, FILES)

    def cold_unlink(self) -> Workload:
        tree, self._tree = self._existing_tree(), None
        self._forget_everything()
        return Workload("unlink", [self.node], tree, FILES)

    def churn(self) -> Workload:
        folder = new_folder(self.node)
        Workload("fill", [self.node], folder).run()
        # lock_nolock has one node, which then plays every part.
        players = self.lab.mounters * (NODES // len(self.lab.mounters))
        return Workload("churn", players, folder, CHURN_OPERATIONS, seed=self.round_number)


# Each prepares the volume and returns the workload to time.
BENCHMARKS: dict[str, Callable[[Bench], Workload]] = {
    "create": Bench.create,
    "cold-stat": Bench.cold_stat,
    "repeat-stat": Bench.repeat_stat,
    "cold-unlink": Bench.cold_unlink,
    "churn": Bench.churn,
}
