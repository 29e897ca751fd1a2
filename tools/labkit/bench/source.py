# SPDX-License-Identifier: Apache-2.0
"""Everyday commands on a real source tree: include/linux from the headers of Linux 6.1."""

import io
import math
import tarfile
from dataclasses import dataclass, replace
from functools import cache

from .. import paths
from ..node import Node
from ..workload import new_folder
from .results import Sample
from .workbench import Workbench

_ARCHIVE = "/dev/shm/source.tar"


@dataclass(frozen=True)
class _Archive:
    content: bytes
    entries: int


@cache
def _archive(scale: float) -> _Archive:
    """Of as many copies of the tree as the scale says. The last may be cut short."""
    (tree,) = paths.kernel_folder("6.1").glob("usr/src/*-common/include/linux")
    members = [tree, *sorted(tree.rglob("*"))]
    entries = math.ceil(len(members) * scale)
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for entry in range(entries):
            copy, index = divmod(entry, len(members))
            top = f"tree/copy{copy}" if copy else "tree"
            archive.add(members[index], top / members[index].relative_to(tree), recursive=False)
    return _Archive(content.getvalue(), entries)


def _rate(bench: Workbench, node: Node, command: str) -> Sample:
    # The first start of a program loads it from the host.
    node.run(f"{command.split()[0]} --version")
    sample, entries = bench.duration(node, command), _archive(bench.lab.settings.scale).entries
    return replace(sample, value=entries / sample.value, unit="ops/s", operations=entries)


def _unpack(bench: Workbench) -> tuple[str, Sample]:
    upload = bench.node.start(f"cat >{_ARCHIVE}")
    upload.send(_archive(bench.lab.settings.scale).content)
    upload.succeed()
    folder = new_folder(bench.node)
    return f"{folder}/tree", _rate(bench, bench.node,
                                   f"tar -x --numeric-owner -f {_ARCHIVE} -C {folder}")


def _cold_tree(bench: Workbench) -> str:
    tree = bench.shared(_unpack)[0]
    bench.remount([bench.node])
    return tree


def untar(bench: Workbench) -> Sample:
    return bench.shared(_unpack)[1]


def du(bench: Workbench) -> Sample:
    return _rate(bench, bench.node, f"du -s {_cold_tree(bench)}")


def peer_du(bench: Workbench) -> Sample:
    """The writer keeps whatever locks it has."""
    tree = bench.shared(_unpack)[0]
    bench.remount([bench.peer])
    return _rate(bench, bench.peer, f"du -s {tree}")


def cp(bench: Workbench) -> Sample:
    return _rate(bench, bench.node, f"cp -a {_cold_tree(bench)} {new_folder(bench.node)}")


def rm(bench: Workbench) -> Sample:
    sample = _rate(bench, bench.node, f"rm -r {_cold_tree(bench)}")
    # Or a later workload would pay for getting rid of the dead files' locks.
    bench.remount([bench.node])
    return sample
