# SPDX-License-Identifier: Apache-2.0
"""Every workload, the stacks that run it, and its targets. docs/performance.md describes them."""

from collections.abc import Callable
from dataclasses import dataclass

from . import applications, membership, sharing, source, trees
from .results import Sample, Target
from .workbench import Workbench

_CLUSTERS = ("etlm", "dlm")
_SEVERAL_NODES = (*_CLUSTERS, "nolock")
_HAND_OFFS = (*_SEVERAL_NODES, "etlm-lean")
_ONE_NODE = (*_SEVERAL_NODES, "grant")


@dataclass(frozen=True)
class Benchmark:
    measure: Callable[[Workbench], Sample]
    stacks: tuple[str, ...]
    targets: list[Target]


# In the order in which they run. One that uses up a shared fixture follows its other users.
# churn leaves the locks of dead files on every node, so it comes just before the mounts.
BENCHMARKS = {
    "create": Benchmark(trees.create, _ONE_NODE, [Target(3)]),
    "repeat-stat": Benchmark(trees.repeat_stat, _ONE_NODE, [Target(3)]),
    "other-stat": Benchmark(trees.other_stat, _SEVERAL_NODES, [Target(3)]),
    "cold-stat": Benchmark(trees.cold_stat, _ONE_NODE, [Target(3)]),
    "shared-read": Benchmark(trees.shared_read, _SEVERAL_NODES, [Target(2)]),
    "cold-unlink": Benchmark(trees.cold_unlink, _ONE_NODE, [Target(2)]),
    "untar": Benchmark(source.untar, _ONE_NODE, [Target(2)]),
    "du": Benchmark(source.du, _ONE_NODE, [Target(2)]),
    "cp": Benchmark(source.cp, _ONE_NODE, [Target(2)]),
    "rm": Benchmark(source.rm, _ONE_NODE, [Target(2)]),
    "parallel-create": Benchmark(trees.parallel_create, _SEVERAL_NODES, [Target(2)]),
    "seq-write": Benchmark(applications.sequential_write, _ONE_NODE, [Target(1)]),
    "seq-read": Benchmark(applications.sequential_read, _ONE_NODE, [Target(1)]),
    "random-io": Benchmark(applications.random_io, _ONE_NODE, [Target(1)]),
    "dbench": Benchmark(applications.dbench, _ONE_NODE, [Target(1)]),
    "mail-spool": Benchmark(applications.mail_spool, _HAND_OFFS, [Target(1)]),
    "fcntl": Benchmark(sharing.fcntl, (*_ONE_NODE, "dlm-ownership"),
                       [Target(100), Target(10, "dlm-ownership")]),
    "fcntl-ranges": Benchmark(sharing.fcntl_ranges, _SEVERAL_NODES, [Target(20)]),
    "fcntl-contended": Benchmark(sharing.fcntl_contended, _HAND_OFFS, [Target(1)]),
    "flock-contended": Benchmark(sharing.flock_contended, _HAND_OFFS, [Target(0.7)]),
    "turns": Benchmark(sharing.turns, _SEVERAL_NODES, [Target(1)]),
    "shared-create": Benchmark(sharing.shared_create, _SEVERAL_NODES, [Target(1)]),
    "peer-stat": Benchmark(trees.peer_stat, _SEVERAL_NODES, [Target(1.5)]),
    "peer-read": Benchmark(trees.peer_read, _SEVERAL_NODES, [Target(1.5)]),
    "peer-unlink": Benchmark(trees.peer_unlink, _HAND_OFFS, [Target(0.7)]),
    "churn": Benchmark(sharing.churn, _HAND_OFFS, [Target(1)]),
    "mount": Benchmark(membership.mount, _ONE_NODE, [Target(1)]),
    "unmount": Benchmark(membership.unmount, _ONE_NODE, [Target(1)]),
    "mount-100k": Benchmark(membership.mount_beside_many_locks, _CLUSTERS, [Target(1)]),
    "unmount-100k": Benchmark(membership.unmount_with_many_locks, _ONE_NODE, [Target(1)]),
    "failover": Benchmark(membership.failover, _CLUSTERS, [Target(None)]),
}
