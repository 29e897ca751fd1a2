# SPDX-License-Identifier: Apache-2.0
"""Many nodes on one volume: what joining, private files, a hot lock and idling cost."""

import time
from collections import deque
from dataclasses import dataclass
from itertools import pairwise

from . import process
from .cluster import VOLUME, Cluster, Rig, running_cluster
from .gfs2 import INODE, NODE_BLOCKS, SMALL_FILE_BLOCKS
from .report import Report
from .server import Event, Traffic

# Two runs on a busy machine differ by this much, where nothing grows.
_NOISE = 1.25
# A release, the next request, and one more where the two cross.
_HAND_OFF_COMMITS = 3


@dataclass(frozen=True)
class Plan:
    node_counts: tuple[int, int]
    # Each node lists the members once more after a join.
    settle_s: int
    files: int
    # The files are made in this many bursts, a second apart, so that upkeep is counted too.
    bursts: int
    hand_offs: int
    # Each hot lock's type, and how long it is held at least.
    hot_locks: tuple[tuple[int, int], ...]
    idle_s: int


def _private_files(cluster: Cluster, plan: Plan) -> Traffic:
    files = plan.files // plan.bursts
    before, start = cluster.etcd.traffic(), time.monotonic()
    for burst in range(plan.bursts):
        cluster.each_do(lambda index: (
            "create", (index + 1) * NODE_BLOCKS + burst * files * SMALL_FILE_BLOCKS, files,
            SMALL_FILE_BLOCKS))
        time.sleep(max(0, start + burst + 1 - time.monotonic()))
    return (cluster.etcd.traffic() - before) / (plan.files * len(cluster.nodes) / 1000)


def overtakings(waits: list[Event]) -> int:
    """How often a wait ended while an earlier one was queued."""
    queue: deque[str] = deque()
    count = 0
    for event in waits:
        if event.value and event.value.startswith("queued"):
            queue.append(event.key)
        elif event.key in queue:
            count += event.key != queue[0]
            queue.remove(event.key)
    return count


def _hot_lock(cluster: Cluster, plan: Plan, index: int, report: Report) -> None:
    kind, hold_ms = plan.hot_locks[index]
    revision = cluster.etcd.revision()
    cluster.each_do(lambda _: ("contend", kind, (index + 1) << 16, hold_ms))
    cluster.each_do(lambda _: ("await-turns", 2))
    before, start = cluster.etcd.traffic(), time.monotonic_ns()
    cluster.each_do(lambda _: ("await-turns", 3 + plan.hand_offs // len(cluster.nodes)))
    traffic, end = cluster.etcd.traffic() - before, time.monotonic_ns()
    turns = sorted(turn for times in cluster.each_do(lambda _: ("yield",))
                   for turn in zip(times[::2], times[1::2]))
    cluster.await_stillness(1.2)

    hand_offs = sum(start <= granted < end for granted, _ in turns)
    what = f"per hand-off ({'inode' if kind == INODE else 'rgrp'}, held {hold_ms} ms)"
    report.traffic(what, traffic / hand_offs)
    report.usage("the same commits, against their limit", traffic.commits / hand_offs,
                 _HAND_OFF_COMMITS)
    report.usage(f"ms {what}", (end - start) / 1e6 / hand_offs)
    report.count("turns that overlap", sum(a[1] > b[0] for a, b in pairwise(turns)), 0)
    report.count("turns out of order",
                 overtakings(cluster.etcd.history(f"{VOLUME}wait/", revision)), 0)


def idle(cluster: Cluster, seconds: int, report: Report) -> None:
    pids = [(node.daemon.pid, *node.keeper_pids()) for node in cluster.nodes]

    def cpu_s() -> list[float]:
        return [sum(map(process.cpu_s, both)) for both in pids]

    before, cpu_before, start = cluster.etcd.traffic(), cpu_s(), time.monotonic()
    time.sleep(seconds)
    traffic, cpu_after, took = cluster.etcd.traffic() - before, cpu_s(), time.monotonic() - start
    report.usage("idle: busiest daemon with its keeper, % of a core",
                 max(b - a for a, b in zip(cpu_before, cpu_after)) / took * 100, 0.5)
    report.count("idle: requests per node and second", traffic.requests / len(pids) / took)
    report.count("idle: bytes per node and second", traffic.bytes / len(pids) / took)
    report.count("idle: commits", traffic.commits, 0)


def measure(rig: Rig, plan: Plan, report: Report) -> None:
    private: list[Traffic] = []
    for count in plan.node_counts:
        report.heading(f"{count} nodes")
        with running_cluster(rig, count - 1) as cluster:
            cluster.await_stillness()
            before = cluster.etcd.traffic()
            cluster.add_node()
            cluster.await_stillness()
            report.traffic("for the last node to start and mount", cluster.etcd.traffic() - before)
            time.sleep(plan.settle_s)
            private.append(_private_files(cluster, plan))
            report.traffic("per 1000 private files", private[-1])
            idle(cluster, plan.idle_s, report)
            for index in range(len(plan.hot_locks)):
                _hot_lock(cluster, plan, index, report)
            report.count("leases lost", sum(node.logged("lease lost") for node in cluster.nodes), 0)

    report.heading("{1} nodes against {0}".format(*plan.node_counts))
    few, many = private
    report.count("private files: commits", many.commits / few.commits, _NOISE)
    report.count("private files: watch events, in all", many.events, 0)
    report.usage("private files: requests", many.requests / few.requests, _NOISE)
    report.usage("private files: bytes", many.bytes / few.bytes, _NOISE)
