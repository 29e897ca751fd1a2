# SPDX-License-Identifier: Apache-2.0
"""Workloads on file locks, and on files and folders that the nodes fight over."""

from ..workload import Report, new_folder
from .results import Sample
from .workbench import NODES, Workbench, total_rate

_CHURN_EACH = 300
_TURNS_EACH = 20
_UNCONTENDED_S = 2


def _ring_rate(reports: list[Report]) -> Sample:
    """The nodes keep in step until the first stops. What the others do then is uncontended."""
    return total_rate([min(reports, key=lambda report: report.operations)] * len(reports))


def _ring(bench: Workbench, name: str) -> Sample:
    return bench.rate(bench.workload(name, bench.players, new_folder(bench.node)),
                      combine=_ring_rate)


def _own_ranges(bench: Workbench, nodes: int) -> Sample:
    return bench.rate(bench.workload("fcntl", bench.players[:nodes], new_folder(bench.node),
                                     limit_s=_UNCONTENDED_S))


def fcntl(bench: Workbench) -> Sample:
    return _own_ranges(bench, 1)


def fcntl_ranges(bench: Workbench) -> Sample:
    return _own_ranges(bench, NODES)


def fcntl_contended(bench: Workbench) -> Sample:
    return _ring(bench, "fcntl-ring")


def flock_contended(bench: Workbench) -> Sample:
    return _ring(bench, "flock-ring")


def churn(bench: Workbench) -> Sample:
    """Not for a fixed time, in which a node whose peers had stalled would race ahead."""
    folder = new_folder(bench.node)
    bench.workload("fill", [bench.node], folder, limit_s=0).run()
    return bench.rate(bench.workload("churn", bench.players, folder, bench.scaled(_CHURN_EACH),
                                     limit_s=0))


def shared_create(bench: Workbench) -> Sample:
    return bench.rate(bench.workload("crowd", bench.players, new_folder(bench.node)))


def turns(bench: Workbench) -> Sample:
    return bench.rate(bench.workload("turns", [bench.node, bench.peer], new_folder(bench.node),
                                     bench.scaled(_TURNS_EACH), limit_s=0))
