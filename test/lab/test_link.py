# SPDX-License-Identifier: Apache-2.0
"""The module listens to one privileged daemon, and only to valid messages."""

from lab_case import ETLM_ONLY, LabCase
from labkit.volume import SHARED
from labkit.workload import new_folder
from module import answers


class Link(LabCase):
    stacks = ETLM_ONLY

    def test_only_the_attached_daemon_is_heard(self) -> None:
        self.assertEqual(answers(self.node1, "attach empty as-nobody attach empty"),
                         "EBUSY EPERM EPERM EPERM")
        self.assertIn("another etlmd is running", self.node1.attempt("etlmd").stderr)
        self.node2.run(f"ls {new_folder(self.node1)}")

    def test_invalid_message_ends_the_conversation(self) -> None:
        SHARED.unmount(self.node1)
        self.node1.run("lab-etlmd stop")
        self.assertEqual(answers(self.node1, "attach-newer attach empty second"),
                         "EPROTONOSUPPORT ok ok ok")
        for message in ("second", "truncated", "unknown-kind", "wrong-side"):
            self.assertEqual(answers(self.node1, f"attach {message} second"), "ok EINVAL EINVAL")
        self.assertEqual(answers(self.node1, "attach unknown-space second"), "ok ENOENT ENOENT")
        self.lab.stack.join(self.node1)
        SHARED.mount(self.node1)
