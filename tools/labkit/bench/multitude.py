# SPDX-License-Identifier: Apache-2.0
"""etlmfs with very many files, in all and in one folder."""

from dataclasses import dataclass, replace

from .. import etcd
from ..lab import on_each
from ..volume import SHARED
from ..workload import new_folder
from .results import Sample
from .workbench import NODES, Workbench

_FILES = 100_000
_FILES_IN_ONE_FOLDER = 10_000
# A node's processes share its commits.
_PROCESSES = 50
_PEAK_FILE = "/dev/shm/peak"


@dataclass(frozen=True)
class _Multitude:
    top: str
    folders: list[str]
    files: int

    def rate(self, bench: Workbench, name: str) -> Sample:
        return bench.rate(*(bench.workload(name, [bench.players[index % NODES]], folder,
                                           self.files // len(self.folders), limit_s=0)
                            for index, folder in enumerate(self.folders)))


def _create(bench: Workbench) -> tuple[_Multitude, Sample]:
    top = new_folder(bench.node)
    multitude = _Multitude(top, [f"{top}/{index}" for index in range(_PROCESSES)],
                           bench.scaled(_FILES))
    bench.node.run(f"mkdir {' '.join(multitude.folders)}")
    return multitude, multitude.rate(bench, "create")


def _create_wide(bench: Workbench) -> tuple[str, Sample]:
    folder = new_folder(bench.node)
    return folder, bench.rate(bench.workload("crowd", bench.players, folder,
                                             bench.scaled(_FILES_IN_ONE_FOLDER) // NODES + 1,
                                             limit_s=0))


def _files_per_second(sample: Sample, files: int) -> Sample:
    return replace(sample, value=files / sample.value, unit="ops/s", operations=files)


def _du(bench: Workbench, folder: str, files: int) -> Sample:
    bench.remount(bench.players)
    return _files_per_second(bench.duration(bench.peer, f"du -s {folder}"), files)


def create(bench: Workbench) -> Sample:
    return bench.shared(_create)[1]


def room(bench: Workbench) -> Sample:
    files = bench.shared(_create)[0].files
    bench.remount(bench.players)
    return Sample(files / etcd.compacted_bytes() * 2**30, "files/GiB")


def du(bench: Workbench) -> Sample:
    multitude = bench.shared(_create)[0]
    return _du(bench, multitude.top, multitude.files)


def fsck(bench: Workbench) -> Sample:
    """The memory is fsck's own."""
    files = bench.shared(_create)[0].files
    on_each(bench.players, bench.lab.stack.unmount)
    sample = bench.duration(bench.node,
                            f"env time -f %M -o {_PEAK_FILE} fsck.etlmfs {SHARED.device}")
    on_each(bench.players, bench.lab.stack.mount)
    return replace(_files_per_second(sample, files),
                   peak_mib=int(bench.node.run(f"cat {_PEAK_FILE}")) / 1024)


def unlink(bench: Workbench) -> Sample:
    return bench.shared(_create)[0].rate(bench, "unlink")


def wide_create(bench: Workbench) -> Sample:
    return bench.shared(_create_wide)[1]


def wide_du(bench: Workbench) -> Sample:
    folder, creation = bench.shared(_create_wide)
    return _du(bench, folder, creation.operations)
