# SPDX-License-Identifier: Apache-2.0
"""A mount that cannot work fails soon, says why and leaves nothing in etcd."""

import re

from disk import disk_keys
from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd
from labkit.node import Node
from labkit.stack import configure_etlm
from labkit.volume import SHARED, SPARE
from labkit.waiting import wait_until

REFUSAL_S = 20


class RefusalCase(LabCase):
    def setUp(self) -> None:
        super().setUp()
        SPARE.format(journals=1)

    def refusal(self, node: Node, *options: str) -> str:
        """Tries to mount the spare volume, and returns what the kernel logged meanwhile."""
        earlier = node.run("dmesg --notime")
        result = node.attempt(SPARE.mount_command(*options), timeout_s=REFUSAL_S)
        self.assertNotEqual(result.status, 0, "the mount succeeded")
        return node.run("dmesg --notime").removeprefix(earlier)

    def assert_mounts_now(self, node: Node) -> None:
        """The refusal has left nothing in etcd, and nothing in the node that is in the way."""
        self.assert_no_keys(SPARE)
        SPARE.mount(node)
        SPARE.unmount(node)


class ByGfs2(RefusalCase):
    def test_no_free_journal(self) -> None:
        SPARE.mount(self.node1)
        self.assertIn("there are only 1 journals", self.refusal(self.node2))
        SPARE.unmount(self.node1)
        self.assert_mounts_now(self.node2)


def _reason(words: str) -> re.Pattern[str]:
    return re.compile(f"^lock_etcd:.*{words}", re.MULTILINE)


class ByTheDisk(RefusalCase):
    stacks = ETLM_ONLY
    fence = "reservation"

    def test_foreign_key_which_stays_untouched(self) -> None:
        register = f"sg_persist --out --register {SPARE.device}"
        self.node2.run(f"{register} --param-sark=0xabc")
        self.assertRegex(self.refusal(self.node1), _reason("has key 0xabc"))
        self.assertEqual(disk_keys(self.node1, SPARE), ["0xabc"])
        self.node2.run(f"{register} --param-rk=0xabc")
        self.assert_mounts_now(self.node1)


class ByEtlm(RefusalCase):
    stacks = ETLM_ONLY

    def test_no_daemon(self) -> None:
        self.node1.run("lab-etlmd stop")
        self.assertRegex(self.refusal(self.node1), _reason("etlmd is not running"))
        self.lab.stack.join(self.node1)
        self.assert_mounts_now(self.node1)

    def test_no_etcd(self) -> None:
        etcd.stop()
        self.assertRegex(self.refusal(self.node1), _reason("etcd is unreachable"))
        etcd.start()
        for node in self.nodes:
            self.lab.stack.join(node)
        self.assert_mounts_now(self.node1)

    def test_another_clusters_name(self) -> None:
        self.assertRegex(self.refusal(self.node1, "locktable=other:spare"),
                         _reason("belongs to cluster"))
        self.assertEqual(etcd.keys("/etlm/other/"), [])
        self.assert_mounts_now(self.node1)

    def test_cluster_that_was_never_initialised(self) -> None:
        self.lab.unmount()
        self.restart_daemon(self.node1, cluster_name="fresh")
        self.await_refusal(self.node1, "etlm init", "locktable=fresh:spare")
        self.assertEqual(etcd.keys("/etlm/fresh/"), [])
        self.restart_daemon(self.node1)
        self.lab.stack.join(self.node1)
        self.assert_mounts_now(self.node1)
        self.lab.mount()

    def test_no_way_to_fence(self) -> None:
        # These disks have no reservations.
        self.check_misconfigured(self.node3, "no way to fence", fence="reservation")

    @slow
    def test_second_machine_with_one_name(self) -> None:
        self.check_misconfigured(self.node3, "another machine", node_name=self.node1.name)

    def check_misconfigured(self, node: Node, words: str, **mistake: str) -> None:
        SHARED.unmount(node)
        self.restart_daemon(node, **mistake)
        self.await_refusal(node, words)
        self.restart_daemon(node)
        self.lab.stack.join(node)
        self.assert_mounts_now(node)
        SHARED.mount(node)

    def await_refusal(self, node: Node, words: str, *options: str) -> None:
        """The first mounts may come before the daemon is up, and be refused for that."""
        wait_until(lambda: _reason(words).search(self.refusal(node, *options)),
                   f"a refusal that says '{words}'")

    def restart_daemon(self, node: Node, fence: str = "agent", **names: str) -> None:
        configure_etlm(node, fence, **names)
        node.run("lab-etlmd stop && lab-etlmd start")
