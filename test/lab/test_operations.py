# SPDX-License-Identifier: Apache-2.0
"""The operator's commands on real nodes, with a disk that has SCSI reservations."""

import json
from typing import Any

from disk import disk_keys
from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd
from labkit.node import Node
from labkit.slots import has_slot
from labkit.volume import CLUSTER_NAME, SHARED
from labkit.waiting import wait_until
from labkit.workload import new_folder


class Operations(LabCase):
    stacks = ETLM_ONLY
    fence = "reservation"

    def etlm(self, node: Node, words: str, status: int = 0) -> Any:
        result = node.attempt(f"etlm {words} --json")
        self.assertEqual(result.status, status, result.stdout + result.stderr)
        return json.loads(result.stdout)

    def test_doctor_is_clean_and_the_drill_harms_nothing(self) -> None:
        findings = self.etlm(self.node1, "doctor --timeout 1min")["findings"]
        said = "\n".join(finding["finding"] for finding in findings)
        self.assertIn(f"is {CLUSTER_NAME}:{SHARED.name}, with 3 journals", said)
        self.assertIn("has persistent reservations", said)
        for finding in findings:
            # The lab loads its module by hand, and its machines are emulated.
            if finding["fix"]:
                self.assertRegex(finding["finding"], "not installed for kernel|a commit through"
                                                     "|may time out under load")

        keys = disk_keys(self.node1, SHARED)
        results = self.etlm(self.node1, f"fence test {self.node3.name}")["results"]
        self.assertEqual([(each["method"], each["passed"]) for each in results],
                         [("reservation", True)])
        self.assertEqual(disk_keys(self.node1, SHARED), keys)
        self.node3.run(f"dd if=/dev/zero of={new_folder(self.node3)}/file count=1 conv=fsync")

    def test_drain_names_what_is_busy_and_then_leaves(self) -> None:
        node, folder = self.node3, new_folder(self.node3)
        node.run(f"mkdir -p /mnt/bound && mount --bind {folder} /mnt/bound")
        writer = node.start(f"exec 3>{folder}/file; echo first >&3; echo open; cat >&3")
        writer.await_line("open")
        stuck, = self.etlm(node, "drain", status=1)["stuck"]
        self.assertEqual(stuck["target"], SHARED.mount_point)
        self.assertIn(("cat", f"{folder}/file"),
                      [(process["command"], process["uses"]) for process in stuck["processes"]])
        writer.send(b"second\n")
        writer.succeed()

        hermit = node.start("unshare --mount sh -c 'echo apart; exec cat'")
        hermit.await_line("apart")
        stuck, = self.etlm(node, "drain --timeout 3s", status=1)["stuck"]
        self.assertIsNone(stuck["target"])
        self.assertIn("cat", [process["command"] for process in stuck["processes"]])
        self.assertTrue(has_slot(node))
        hermit.succeed()

        self.assertTrue(self.etlm(node, "drain")["drained"])
        self.assertFalse(has_slot(node))
        self.assertEqual(self.node1.run(f"cat {folder}/file"), "first\nsecond\n")

        SHARED.mount(node)
        self.assertTrue(self.etlm(node, "drain")["unmounted"])
        self.assertFalse(has_slot(node))
        SHARED.mount(node)

    @slow
    def test_live_node_is_fenced_and_removed_and_its_lock_passes_on(self) -> None:
        victim, path = self.node3, f"{new_folder(self.node3)}/file"
        victim.run(f"echo victim >{path} && sync {path}")
        holder = self.hold_flock(victim, path)
        waiter = self.node2.start(f"flock {path} cat {path}")
        self.assert_stalls(waiter)

        result = self.etlm(self.node1, f"fence {victim.name}")
        self.assertFalse(result["stopped"])
        self.assertEqual(waiter.succeed(), "victim\n")
        self.assertEqual(len(set(disk_keys(self.node1, SHARED))), 2)
        record = self.etlm(self.node2, "fence history")["fences"][-1]
        self.assertEqual(result["fences"], [record])
        self.assertEqual([record[field] for field in ("node", "cause", "method", "proof")],
                         [victim.name, "order", "reservation", "disk"])
        self.remarks.append(f"proof after {record['took_ms']} ms")

        victim.await_withdraw()
        holder.close()
        wait_until(lambda: victim.attempt("etlm drain").status == 0, "the withdraw to end")
        self.assertEqual(victim.attempt(f"findmnt {SHARED.mount_point}").stdout, "")
        victim.kill()
        remove = f"node remove {victim.name}"
        wait_until(lambda: "may still be running" in self.etlm(self.node1, remove, 1)["error"],
                   "the lease to end")
        self.etlm(self.node1, f"fence confirm {victim.name}")
        self.etlm(self.node1, remove)
        self.assertNotEqual(etcd.keys(f"/etlm/{CLUSTER_NAME}/node/doomed/{victim.name}/"), [])
        self.lab.boot(victim)
        self.lab.fsck_after_crash()
        self.lab.mount()
