# SPDX-License-Identifier: Apache-2.0
"""Every workload, the stacks that run it, and its targets. docs/performance.md describes them."""

from collections.abc import Callable
from dataclasses import dataclass

from . import applications, membership, multitude, sharing, source, trees
from .results import Ceiling, Sample, Target
from .workbench import Workbench

_CLUSTERS = ("etlm", "dlm")
_SEVERAL_NODES = (*_CLUSTERS, "nolock")
_HAND_OFFS = (*_SEVERAL_NODES, "etlm-lean")
_ONE_NODE = (*_SEVERAL_NODES, "grant")
_ETLMFS = ("etlmfs",)
_SHARED_FUSE = (*_ETLMFS, "gluster")
_ALL_FUSE = (*_SHARED_FUSE, "passthrough")


@dataclass(frozen=True)
class Benchmark:
    measure: Callable[[Workbench], Sample]
    stacks: tuple[str, ...]
    targets: list[Target]
    ceiling: Ceiling | None = None


# In the order in which they run. One that uses up a shared fixture follows its other users.
# churn leaves the locks of dead files on every node, so it comes just before the mounts.
BENCHMARKS = {
    "create": Benchmark(trees.create, _ONE_NODE + _ETLMFS, [Target(3)]),
    "repeat-stat": Benchmark(trees.repeat_stat, _ONE_NODE, [Target(3)]),
    "other-stat": Benchmark(trees.other_stat, _SEVERAL_NODES, [Target(3)]),
    "cold-stat": Benchmark(trees.cold_stat, _ONE_NODE + _ETLMFS, [Target(3)]),
    "shared-read": Benchmark(trees.shared_read, _SEVERAL_NODES, [Target(2)]),
    "cold-unlink": Benchmark(trees.cold_unlink, _ONE_NODE, [Target(2)]),
    "untar": Benchmark(source.untar, _ONE_NODE + _ETLMFS, [Target(2)]),
    "du": Benchmark(source.du, _ONE_NODE + _ETLMFS, [Target(2)]),
    "cp": Benchmark(source.cp, _ONE_NODE, [Target(2)]),
    "rm": Benchmark(source.rm, _ONE_NODE + _ETLMFS, [Target(2)]),
    "parallel-create": Benchmark(trees.parallel_create, _SEVERAL_NODES, [Target(2)]),
    "seq-write": Benchmark(applications.sequential_write, _ONE_NODE + _ETLMFS, [Target(1)]),
    "seq-read": Benchmark(applications.sequential_read, _ONE_NODE + _ETLMFS, [Target(1)]),
    "random-io": Benchmark(applications.random_io, _ONE_NODE, [Target(1)]),
    "dbench": Benchmark(applications.dbench, _ONE_NODE, [Target(1)]),
    "mail-spool": Benchmark(applications.mail_spool, _HAND_OFFS, [Target(1)]),
    "fcntl": Benchmark(sharing.fcntl, (*_ONE_NODE, "dlm-ownership"),
                       [Target(100), Target(10, "dlm-ownership")]),
    "fcntl-ranges": Benchmark(sharing.fcntl_ranges, _SEVERAL_NODES, [Target(20)]),
    "fcntl-contended": Benchmark(sharing.fcntl_contended, _HAND_OFFS, [Target(1)]),
    "flock-contended": Benchmark(sharing.flock_contended, _HAND_OFFS, [Target(0.7)]),
    "turns": Benchmark(sharing.turns, _SEVERAL_NODES, [Target(1)]),
    "shared-create": Benchmark(sharing.shared_create, _SEVERAL_NODES + _ETLMFS, [Target(1)]),
    "peer-stat": Benchmark(trees.peer_stat, _SEVERAL_NODES, [Target(1.5)]),
    "peer-read": Benchmark(trees.peer_read, _SEVERAL_NODES + _ETLMFS, [Target(1.5)]),
    "peer-unlink": Benchmark(trees.peer_unlink, _HAND_OFFS, [Target(0.7)]),
    "churn": Benchmark(sharing.churn, _HAND_OFFS, [Target(1)]),
    "mount": Benchmark(membership.mount, _ONE_NODE, [Target(1)]),
    "unmount": Benchmark(membership.unmount, _ONE_NODE, [Target(1)]),
    "mount-100k": Benchmark(membership.mount_beside_many_locks, _CLUSTERS, [Target(1)]),
    "unmount-100k": Benchmark(membership.unmount_with_many_locks, _ONE_NODE, [Target(1)]),
    "failover": Benchmark(membership.failover, _CLUSTERS + _ETLMFS, [Target(None)]),
}

_TWICE_GLUSTER = Target(2, "gluster", "etlmfs")
_NEAR_PASSTHROUGH = Target(0.8, "passthrough", "etlmfs")

# They take minutes. many-room waits for etcd to compact, which would slow the next two.
ONLY_ON_REQUEST = {
    "many-create": Benchmark(multitude.create, _ETLMFS, []),
    "many-room": Benchmark(multitude.room, _ETLMFS, []),
    "many-du": Benchmark(multitude.du, _ETLMFS, []),
    "many-fsck": Benchmark(multitude.fsck, _ETLMFS, []),
    "many-unlink": Benchmark(multitude.unlink, _ETLMFS, []),
    "wide-create": Benchmark(multitude.wide_create, _ETLMFS, []),
    "wide-du": Benchmark(multitude.wide_du, _ETLMFS, []),
}

# For --host. docs/lab.md describes these.
HOST_BENCHMARKS = {
    "untar": Benchmark(source.untar, _SHARED_FUSE, [_TWICE_GLUSTER],
                       Ceiling(1.1, "etlmfs", of_commits=True)),
    "du": Benchmark(source.peer_du, _SHARED_FUSE, [_TWICE_GLUSTER]),
    "rm": Benchmark(source.rm, _SHARED_FUSE, [Target(None, "gluster", "etlmfs")]),
    "shared-create": Benchmark(sharing.shared_create, _SHARED_FUSE, [_TWICE_GLUSTER]),
    "seq-write": Benchmark(applications.sequential_write, _ALL_FUSE, [_NEAR_PASSTHROUGH]),
    "seq-read": Benchmark(applications.cold_read, _ALL_FUSE, [_NEAR_PASSTHROUGH]),
    "cached-io": Benchmark(applications.cached_io, _ETLMFS, [],
                           Ceiling(0, "etlmfs", of_commits=True)),
    **ONLY_ON_REQUEST,
    "failover": Benchmark(membership.failover, _ETLMFS, [], Ceiling(3, "etlmfs")),
}


def benchmarks(on_host: bool) -> dict[str, Benchmark]:
    return HOST_BENCHMARKS if on_host else BENCHMARKS
