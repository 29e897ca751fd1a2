# SPDX-License-Identifier: Apache-2.0
"""Workloads in which nodes come and go."""

import time
from statistics import mean

from ..errors import LabError
from ..lab import on_each
from ..node import Node
from ..volume import SHARED
from ..workload import new_folder
from .results import SECONDS, Sample
from .workbench import Workbench

_CYCLES = 2
_MANY_LOCKS = 100_000
# A cached file has two: one for its inode, and one that says it is in use.
_LOCKS_PER_FILE = 2


def _mean(samples: list[Sample]) -> Sample:
    commits = [sample.commits for sample in samples if sample.commits is not None]
    return Sample(mean(sample.value for sample in samples), SECONDS, len(samples),
                  sum(commits) if commits else None, samples[-1].peak_mib)


def _time_mount(bench: Workbench, node: Node) -> Sample:
    return bench.duration(node, SHARED.mount_command())


def _time_unmount(bench: Workbench) -> Sample:
    return bench.duration(bench.node, f"umount {SHARED.mount_point}")


def _with_few_locks(bench: Workbench) -> tuple[list[Sample], list[Sample]]:
    """Times mounts and unmounts."""
    bench.remount(bench.lab.mounters)
    unmounts, mounts = [], []
    for _ in range(_CYCLES):
        unmounts.append(_time_unmount(bench))
        mounts.append(_time_mount(bench, bench.node))
    return mounts, unmounts


def _with_many_locks(bench: Workbench) -> tuple[list[Sample], Sample]:
    """Times the mounts of any peers, and then the unmount of the node that has the locks.

    The node takes the locks while it is alone, which on DLM is several times quicker.
    """
    peers, wanted = bench.lab.mounters[1:], bench.scaled(_MANY_LOCKS)
    on_each(peers, SHARED.unmount)
    bench.workload("create", [bench.node], new_folder(bench.node), wanted // _LOCKS_PER_FILE,
                   limit_s=0, file_bytes=0).run()
    locks = int(bench.node.run("sync && grep -c '^G:' /sys/kernel/debug/gfs2/*/glocks"))
    if locks < wanted:
        raise LabError(f"{bench.node.name} has cached only {locks} locks")
    mounts = [_time_mount(bench, peer) for peer in peers]
    unmount = _time_unmount(bench)
    SHARED.mount(bench.node)
    return mounts, unmount


def mount(bench: Workbench) -> Sample:
    return _mean(bench.shared(_with_few_locks)[0])


def unmount(bench: Workbench) -> Sample:
    return _mean(bench.shared(_with_few_locks)[1])


def mount_beside_many_locks(bench: Workbench) -> Sample:
    return _mean(bench.shared(_with_many_locks)[0])


def unmount_with_many_locks(bench: Workbench) -> Sample:
    return bench.shared(_with_many_locks)[1]


def failover(bench: Workbench) -> Sample:
    """Leaves a node dead."""
    victim = bench.lab.mounters[-1]
    path = f"{new_folder(victim)}/file"
    victim.run(f"echo victim >{path} && sync {path}")
    writer = bench.node.start(f"echo ready; read; echo survivor >>{path} && sync {path}")
    writer.await_line("ready")
    start = time.monotonic()
    victim.kill()
    writer.succeed()
    seconds = time.monotonic() - start
    if bench.node.run(f"cat {path}") != "victim\nsurvivor\n":
        raise LabError(f"{path} has lost a write")
    return Sample(seconds, SECONDS)
