# SPDX-License-Identifier: Apache-2.0
"""Workloads that resemble applications, where the lock manager should hardly show."""

import json
import re
from dataclasses import replace

from .. import etcd
from ..container import forget_own_disks
from ..errors import LabError
from ..fuse_stacks import Etlmfs
from ..workload import new_folder
from .results import Sample
from .workbench import Workbench

_FIO_MIB = 256
_FIO_S = 2
_CACHED_MIB = 16
_DBENCH_S = 4
_DBENCH_CLIENTS = 2


def _fio(bench: Workbench, folder: str, options: str, unit: str, mib: int = _FIO_MIB) -> Sample:
    def measure() -> Sample:
        (job,) = json.loads(bench.node.run(
            f"fio --output-format=json --name=job --filename={folder}/large "
            f"--size={bench.scaled(mib)}M --thread --disk_util=0 {options}"))["jobs"]
        both = (job["read"], job["write"])
        value = sum(way["iops"] if unit == "ops/s" else way["bw_bytes"] / 2**20 for way in both)
        return Sample(value, unit, sum(way["total_ios"] for way in both))

    return bench.with_costs(measure)


def _for_a_time(bench: Workbench) -> str:
    """It grows with the file, or dropping a large one's pages would use it up."""
    return f"--time_based --runtime={bench.scaled(_FIO_S)}"


def _write_large_file(bench: Workbench) -> tuple[str, Sample]:
    folder = new_folder(bench.node)
    # fio would otherwise allocate the blocks before it starts its clock.
    options = "--rw=write --bs=1M --fallocate=none --end_fsync=1"
    # The host backs the guest's memory and the disk at first touch, which takes longer than the
    # write itself. The second file reuses the pages and blocks of the first.
    _fio(bench, folder, options, "MiB/s")
    bench.node.run(f"rm {folder}/large && sync -f {folder}")
    return folder, _fio(bench, folder, options, "MiB/s")


def sequential_write(bench: Workbench) -> Sample:
    return bench.shared(_write_large_file)[1]


def sequential_read(bench: Workbench) -> Sample:
    return _fio(bench, bench.shared(_write_large_file)[0],
                f"--rw=read --bs=1M --invalidate=1 {_for_a_time(bench)}", "MiB/s")


def cold_read(bench: Workbench) -> Sample:
    """Once through the file, and from the host's disk."""
    folder = bench.shared(_write_large_file)[0]
    bench.remount([bench.node])
    forget_own_disks()
    return _fio(bench, folder, "--rw=read --bs=1M", "MiB/s")


def cached_io(bench: Workbench) -> Sample:
    """On a file whose lock the node has. Only the commits that change a lock count."""
    folder = new_folder(bench.node)
    _fio(bench, folder, "--rw=write --bs=1M --end_fsync=1", "MiB/s", _CACHED_MIB)
    first = etcd.revision()
    sample = _fio(bench, folder, f"--rw=randrw --bs=4k --direct=1 --fsync=32 {_for_a_time(bench)}",
                  "ops/s", _CACHED_MIB)
    last = etcd.revision()
    # This takes the lock away, which shows that the keys being counted are the right ones.
    bench.peer.run(f"echo >>{folder}/large")
    # The folder's lock goes meanwhile, for want of use.
    inode = int(bench.node.run(f"stat -c %i {folder}/large"))
    locks = f"{Etlmfs.key_prefix}fs/lock/{inode:012x}/"
    return replace(sample, commits=etcd.commits_under(locks, first, last))


def random_io(bench: Workbench) -> Sample:
    return _fio(bench, bench.shared(_write_large_file)[0],
                f"--rw=randrw --bs=4k --direct=1 {_for_a_time(bench)}", "ops/s")


def mail_spool(bench: Workbench) -> Sample:
    return bench.rate(*(bench.workload("spool", [node], new_folder(node))
                        for node in bench.players))


def dbench(bench: Workbench) -> Sample:
    return bench.with_costs(lambda: _dbench(bench))


def _dbench(bench: Workbench) -> Sample:
    # It reads its script as it goes, and that comes from the host.
    output = bench.node.run("cat /usr/share/dbench/client.txt >/dev/null && "
                            f"dbench -t {bench.scaled(_DBENCH_S)} -D {new_folder(bench.node)} "
                            f"{_DBENCH_CLIENTS}")
    throughput = re.search(r"^Throughput (\S+) MB/sec", output, re.MULTILINE)
    # It carries on after most failures, naming the line of its script in brackets.
    if not throughput or re.search(r"^\[\d+\] |ERROR", output, re.MULTILINE):
        raise LabError(f"dbench failed:\n{output[:2000]}")
    return Sample(float(throughput[1]), "MB/s")
