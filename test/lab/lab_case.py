# SPDX-License-Identifier: Apache-2.0
"""What every end-to-end test starts from: three nodes with the shared volume mounted."""

import re
import unittest

from labkit import etcd
from labkit.command import Command
from labkit.errors import LabError
from labkit.lab import Lab, down, log_tails
from labkit.node import Node
from labkit.settings import Settings
from labkit.volume import CLUSTER_NAME, Volume
from labkit.waiting import wait_until

ETLM_ONLY = ("etlm",)

# The DLM of Linux 6.1 warns when nodes mount at the same moment.
_KERNEL_TROUBLE = re.compile(
    r".*(?:withdraw|BUG|WARNING(?!.* at fs/dlm/)|Oops|fatal:|assertion|blocked for more than).*")
# Long enough for a wrong grant or an error to show. A slow machine can only hide one.
_STALL_S = 2


class Rig:
    """Lends one lab to test after test, because booting takes longer than most tests."""

    def __init__(self, settings: Settings, full: bool, seed: int) -> None:
        self.settings = settings
        self.full = full
        self.seed = seed
        self.lab: Lab | None = None

    def prepare(self) -> None:
        if self.lab is None:
            self.lab = Lab.up(self.settings)

    def discard(self) -> None:
        if self.lab is not None:
            self.lab = None
            down()

    def evidence(self) -> str:
        assert self.lab is not None
        parts = [log_tails()]
        for node in self.lab.running_nodes():
            try:
                state = node.attempt("dmesg | tail -n 20; ! type -P etlm || timeout 5 etlm status",
                                     timeout_s=15)
                parts.append(f"--- {node.name}\n{state.stdout}{state.stderr}")
            except LabError as error:
                parts.append(str(error))
        return "\n".join(parts)


class LabCase(unittest.TestCase):
    """A test that passes leaves the lab as it found it, apart from new files."""

    stacks: tuple[str, ...] = ("etlm", "dlm")
    # The short run has time for only these on the older kernel.
    on_every_kernel = False
    # Such tests run last, and the next one gets a new lab.
    ruins_lab = False

    rig: Rig

    def __init__(self, method_name: str = "runTest") -> None:
        super().__init__(method_name)
        self.remarks: list[str] = []

    def setUp(self) -> None:
        assert self.rig.lab is not None
        self.lab = self.rig.lab
        self.nodes = self.lab.nodes
        self.node1, self.node2, self.node3 = self.nodes

    def tearDown(self) -> None:
        for node in self.lab.running_nodes():
            self.assertEqual(_KERNEL_TROUBLE.findall(node.run("dmesg")), [], node.name)

    def size(self, short: int, full: int) -> int:
        return full if self.rig.full else short

    def hold_flock(self, node: Node, path: str, mode: str = "--exclusive") -> Command:
        """Returns once the node has the lock. It lets go when the command is finished."""
        holder = node.start(f"flock {mode} {path} -c 'echo held; cat'")
        holder.await_line("held")
        return holder

    def assert_stalls(self, command: Command) -> None:
        self.assertFalse(command.ends_within(_STALL_S), f"it ended with status {command.status}")

    def lock_keys(self, volume: Volume) -> list[str]:
        return etcd.keys(f"/etlm/{CLUSTER_NAME}/ls/{volume.name}/")

    def assert_no_keys(self, volume: Volume) -> None:
        if self.lab.stack.uses_etcd:
            try:
                wait_until(lambda: not self.lock_keys(volume), "the keys to go", timeout_s=20)
            except LabError:
                self.assertEqual(self.lock_keys(volume), [])

    def assert_volume_is_clean(self) -> None:
        self.lab.fsck()
        self.lab.mount()
