# SPDX-License-Identifier: Apache-2.0
"""Measures real daemons on a real etcd at ten times the usual size. See docs/scale.md."""

import argparse
from collections.abc import Callable
from pathlib import Path

from .. import build, paths
from . import crowd, hoard
from .cluster import Rig
from .gfs2 import FLOCK, INODE, RGRP, SMALL_FILE_BLOCKS
from .report import Report

_FULL = (crowd.Plan(node_counts=(16, 64), settle_s=6, files=20_000, bursts=10, hand_offs=128,
                    hot_locks=((RGRP, 0), (INODE, 0), (INODE, 50)), idle_s=20),
         hoard.Plan(claimed=10_000_000, file_blocks=(SMALL_FILE_BLOCKS, 17), idle_s=20,
                    locks=1_000_000, exact=100_000))
_SMALL = (crowd.Plan(node_counts=(2, 5), settle_s=0, files=5000, bursts=1, hand_offs=10,
                     hot_locks=((INODE, 0),), idle_s=1),
          hoard.Plan(claimed=20_000, file_blocks=(17,), idle_s=1, locks=20_000, exact=500))


def _parts(rig: Rig, report: Report) -> dict[str, Callable[[], None]]:
    many_nodes, many_locks = _SMALL if rig.patient else _FULL
    return {
        "nodes": lambda: crowd.measure(rig, many_nodes, report),
        "memory": lambda: hoard.measure_memory(rig, many_locks, report),
        "restart": lambda: hoard.measure_restart(rig, many_locks, report),
        "death": lambda: hoard.measure_death(rig, many_locks, FLOCK, False, report),
        "death-mingled": lambda: hoard.measure_death(rig, many_locks, FLOCK, True, report),
        "death-rgrps": lambda: hoard.measure_death(rig, many_locks, RGRP, False, report),
    }


def main() -> int:
    names = list(_parts(Rig(Path(), False), Report(False)))
    parser = argparse.ArgumentParser(prog="tools/scale", description=__doc__)
    parser.add_argument("--only", nargs="+", action="extend", choices=names, metavar="PART",
                        help=f"from {', '.join(names)}")
    parser.add_argument("--small", action="store_true",
                        help="few nodes and locks, and no limit on time or memory")
    parser.add_argument("--programs", type=Path, metavar="FOLDER",
                        help="take the daemon and the kernel from here, and build nothing")
    options = parser.parse_args()
    if not options.programs:
        build.prepare_host()
        build.programs("patient_etlmd", "scale_etlmd", "scale_kernel")

    report = Report(counts_only=options.small)
    rig = Rig((options.programs or paths.BUILD / "test").absolute(), patient=options.small)
    for name in options.only or names:
        _parts(rig, report)[name]()
    print(f"{report.misses} missed")
    return 1 if report.misses else 0
