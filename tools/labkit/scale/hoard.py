# SPDX-License-Identifier: Apache-2.0
"""One node with many locks: the memory that they take, its daemon's restart, and its death."""

import signal
import time
from dataclasses import dataclass

from . import crowd, process
from .cluster import CLUSTER, VOLUME, Cluster, Node, Rig, running_cluster
from .gfs2 import FLOCK, NODE_BLOCKS, RGRP, RGRP_BLOCKS, SMALL_FILE_BLOCKS
from .process import MIB
from .report import Report

_MEMORY_MIB = 64
_PURGE_S = 2
_FIRST_EXACT = 100 * NODE_BLOCKS


@dataclass(frozen=True)
class Plan:
    claimed: int
    file_blocks: tuple[int, ...]
    idle_s: int
    # Of the node that restarts and dies: all its locks, and those of them that are exact holds.
    locks: int
    exact: int


def measure_memory(rig: Rig, plan: Plan, report: Report) -> None:
    for blocks in plan.file_blocks:
        report.heading(f"{plan.claimed} locks under claims, on files of {blocks} blocks")
        with running_cluster(rig, 1) as cluster:
            node, etcd = cluster.nodes[0], cluster.etcd
            report.usage("at first: etlmd, MiB",
                         process.memory_bytes(node.daemon.pid, "VmRSS") / MIB)
            report.usage("at first: etcd, MiB", process.memory_bytes(etcd.pid, "VmRSS") / MIB)
            node.do("create", NODE_BLOCKS, plan.claimed // 2, blocks)
            cluster.await_stillness()
            holds = etcd.count(f"{VOLUME}hold/")
            report.count("locks that are missing", plan.claimed + holds - node.do("count")[0], 0)
            report.count("claims", etcd.count(f"{VOLUME}claim/"))
            report.count("holds", holds)
            report.usage("etlmd: peak resident, MiB",
                         process.memory_bytes(node.daemon.pid, "VmHWM") / MIB, _MEMORY_MIB)
            report.usage("etlmd: of which no file's, MiB",
                         process.memory_bytes(node.daemon.pid, "RssAnon") / MIB)
            for pid in node.keeper_pids():
                report.usage("its keeper: no file's, MiB",
                             process.memory_bytes(pid, "RssAnon") / MIB)
            report.usage("etcd: peak resident, MiB",
                         process.memory_bytes(etcd.pid, "VmHWM") / MIB, _MEMORY_MIB)
            report.usage("etcd: database, MiB", etcd.database_bytes() / MIB, _MEMORY_MIB)
            crowd.idle(cluster, plan.idle_s, report)


def _restart(cluster: Cluster, node: Node, how: signal.Signals, report: Report) -> None:
    revision, start = cluster.etcd.revision(), time.monotonic()
    node.stop_daemon(how)
    node.start_daemon()
    node.do("hold", FLOCK, how.value, 1, 1)
    report.usage(f"{how.name}: s until a new lock is granted", time.monotonic() - start)
    cluster.await_stillness()
    census = cluster.etcd.history(f"{CLUSTER}node/", revision)
    report.count(f"{how.name}: leases lost", sum(event.value is None for event in census), 0)
    report.usage(f"{how.name}: etlmd's peak resident, MiB",
                 process.memory_bytes(node.daemon.pid, "VmHWM") / MIB)


def _die(cluster: Cluster, victim: Node, report: Report) -> float:
    """Returns the time from the fence to the survivor's news, which etcd's lease does not blur."""
    lease = cluster.etcd.get(f"{CLUSTER}node/member/{victim.name}")["kvs"][0]["lease"]
    workers = (cluster.etcd.pid, cluster.nodes[0].daemon.pid)
    start, cpu_before = time.time(), sum(map(process.cpu_s, workers))
    victim.kill()
    cluster.nodes.remove(victim)
    if cluster.rig.patient:
        cluster.etcd.ctl("lease", "revoke", f"{lease:x}")
    cluster.nodes[0].do("await-failure")
    end = time.time()
    report.usage("s from its death until a survivor's kernel knows", end - start)
    report.usage("s of that after the fence", end - cluster.fenced_at())
    report.usage("s of CPU meanwhile, of etcd and the survivor",
                 sum(map(process.cpu_s, workers)) - cpu_before)
    return end - cluster.fenced_at()


def _lock_keys(cluster: Cluster) -> int:
    return sum(cluster.etcd.count(f"{VOLUME}{kind}/") for kind in ("claim", "hold", "wait"))


def _load(node: Node, plan: Plan, kind: int, place: int) -> None:
    """The exact holds of two places alternate."""
    node.do("create", (place + 1) * NODE_BLOCKS, (plan.locks - plan.exact) // 2, SMALL_FILE_BLOCKS)
    node.do("hold", kind, _FIRST_EXACT + place * RGRP_BLOCKS, plan.exact, 2 * RGRP_BLOCKS)


def measure_death(rig: Rig, plan: Plan, kind: int, mingled: bool, report: Report) -> None:
    report.heading(f"An idle node dies; the survivor has {plan.locks if mingled else 'few'} locks")
    with running_cluster(rig, 2) as cluster:
        survivor, idler = cluster.nodes
        if mingled:
            _load(survivor, plan, kind, 0)
        cluster.await_stillness()
        idle_s = _die(cluster, idler, report)
        keys = _lock_keys(cluster)

        report.heading(f"Then one with {plan.locks} locks, {plan.exact} of them exact holds on "
                       + ("resource groups" if kind == RGRP else "flocks"))
        victim = cluster.add_node()
        _load(victim, plan, kind, 1)
        cluster.await_stillness()
        report.count("its keys", _lock_keys(cluster) - keys)
        before = cluster.etcd.traffic()
        report.usage("s more than the idle one", _die(cluster, victim, report) - idle_s, _PURGE_S)
        report.count("commits", (cluster.etcd.traffic() - before).commits)
        report.count("keys too many or too few", abs(_lock_keys(cluster) - keys), 0)


def measure_restart(rig: Rig, plan: Plan, report: Report) -> None:
    report.heading(f"A daemon restarts under {plan.locks} locks, {plan.exact} of them exact holds")
    with running_cluster(rig, 2) as cluster:
        node = cluster.nodes[1]
        _load(node, plan, FLOCK, 1)
        cluster.await_stillness()
        keys = _lock_keys(cluster)
        for how in signal.SIGKILL, signal.SIGTERM:
            _restart(cluster, node, how, report)
        report.count("keys too many or too few", abs(_lock_keys(cluster) - keys - 2), 0)
