# SPDX-License-Identifier: Apache-2.0
"""What tools/lab chaos makes of etcd's sizes. No lab runs."""

import unittest
from collections.abc import Iterable
from unittest import mock

from labkit import etcd
from labkit.errors import LabError
from labkit.etcd_growth import EtcdGrowth

SAMPLES = range(90)


def judge(sizes: Iterable[tuple[int, int]]) -> None:
    growth = EtcdGrowth(quota_mib=64)
    for mib, keys in sizes:
        with (mock.patch.object(etcd, "used_bytes", return_value=mib << 20),
              mock.patch.object(etcd, "key_count", return_value=keys)):
            growth.sample()
    growth.judge()


class Level(unittest.TestCase):
    def test_history_may_come_and_go_but_not_pile_up(self) -> None:
        judge((index % 40, 400) for index in SAMPLES)
        with self.assertRaises(LabError):
            judge((index // 2 + index // 5, 400) for index in SAMPLES)

    def test_keys_may_not_pile_up(self) -> None:
        judge((1, 2000 + index % 10) for index in SAMPLES)
        with self.assertRaises(LabError):
            judge((1, 20 * index) for index in SAMPLES)


if __name__ == "__main__":
    unittest.main()
