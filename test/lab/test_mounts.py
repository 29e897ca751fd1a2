# SPDX-License-Identifier: Apache-2.0
"""Nodes join and leave volumes."""

import random

from lab_case import LabCase
from labkit.lab import on_each
from labkit.node import Node
from labkit.volume import SHARED, SPARE
from labkit.workload import new_folder
from pool import Pool


class AnyOrder(LabCase):
    on_every_kernel = True

    def test_mounts_and_unmounts_lose_no_write_and_leave_no_key(self) -> None:
        chance = random.Random(self.rig.seed)
        diary = f"{new_folder(self.node1)}/diary"
        entries = ""
        mounted = set(self.nodes)

        def toggle(node: Node) -> None:
            (SHARED.unmount if node in mounted else SHARED.mount)(node)

        for _ in range(self.size(short=2, full=20)):
            # Every node leaves and returns once, some of them at the same moment as another.
            turns = chance.sample(self.nodes * 2, k=2 * len(self.nodes))
            while turns:
                together = set(turns[:chance.randint(1, len(self.nodes))])
                for node in together:
                    turns.remove(node)
                on_each(together, toggle)
                mounted ^= together
                if not mounted:
                    self.assert_no_keys(SHARED)
                for node in (node for node in self.nodes if node in mounted):
                    entries += f"{node.name}\n"
                    self.assertEqual(node.run(f"hostname >>{diary} && cat {diary}"), entries)

        self.lab.unmount()
        self.assert_no_keys(SHARED)
        self.assert_volume_is_clean()


class Mounts(LabCase):
    def test_node_joins_and_leaves_while_others_work(self) -> None:
        pool = Pool(self.node1)
        with pool.churning([self.node1, self.node2]):
            for _ in range(self.size(short=2, full=10)):
                SHARED.unmount(self.node3)
                SHARED.mount(self.node3)
                self.node3.run(f"touch {pool.folder}/folder0/visitor")
        pool.verify(self.node3)

    def test_two_volumes_on_a_node_are_independent(self) -> None:
        pair = [self.node1, self.node2]
        SPARE.format(journals=len(pair))
        on_each(pair, SPARE.mount)
        shared_pool, spare_pool = Pool(self.node1), Pool(self.node1, SPARE)
        with shared_pool.churning(pair):
            spare_pool.run("churn", pair, self.size(short=100, full=500), seed=1)
            spare_pool.verify(self.node2)
            on_each(pair, SPARE.unmount)
            self.assert_no_keys(SPARE)
        shared_pool.verify(self.node3)
        SPARE.check()
