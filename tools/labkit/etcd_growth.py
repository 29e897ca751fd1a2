# SPDX-License-Identifier: Apache-2.0
"""Whether etcd's size levels off over a run."""

from typing import NamedTuple

from . import etcd
from .errors import LabError

_TOLERANCE = 1.25
# A few resource groups and inodes more or less are no trend.
_FEW_KEYS = 1000


class Size(NamedTuple):
    mib: float
    keys: int

    def __str__(self) -> str:
        return f"etcd {self.mib:5.1f} MiB, {self.keys:4} keys"


def _peak(sizes: list[Size]) -> Size:
    return Size(max(size.mib for size in sizes), max(size.keys for size in sizes))


class EtcdGrowth:
    def __init__(self, quota_mib: int) -> None:
        # Below this, history may be left alone.
        self._allowed = Size(quota_mib / 2, _FEW_KEYS)
        self._sizes: list[Size] = []

    def sample(self) -> Size:
        self._sizes.append(Size(etcd.used_bytes() / (1 << 20), etcd.key_count()))
        return self._sizes[-1]

    def judge(self) -> None:
        """Compares the peak of the last third of the samples with that of the earlier ones."""
        split = len(self._sizes) * 2 // 3
        if split == 0:
            return
        early, late = _peak(self._sizes[:split]), _peak(self._sizes[split:])
        print(f"peaks: {early} at first; {late} in the last third")
        level = _peak([early, self._allowed])
        if late.mib > level.mib * _TOLERANCE or late.keys > level.keys * _TOLERANCE:
            raise LabError("etcd's size has not levelled off")
