# SPDX-License-Identifier: Apache-2.0
"""What every end-to-end test starts from: nodes with the shared volume mounted."""

import dataclasses
import unittest
from collections.abc import Callable
from typing import Any, TypeVar

from labkit import etcd, fsck, paths
from labkit.command import Command
from labkit.errors import LabError
from labkit.lab import Lab, down, log_tails
from labkit.node import Node
from labkit.settings import Settings
from labkit.slots import key_prefix
from labkit.volume import SHARED, Volume
from labkit.waiting import wait_until

ETLM_ONLY = ("etlm",)
ETLMFS_ONLY = ("etlmfs",)

# Long enough for a wrong grant or an error to show. A slow machine can only hide one.
_STALL_S = 2

_Test = TypeVar("_Test", bound=Callable[..., None])


def slow(test: _Test) -> _Test:
    """The short run leaves such a test out."""
    setattr(test, "slow", True)
    return test


class Rig:
    """Lends one lab to test after test, because booting takes longer than most tests."""

    def __init__(self, settings: Settings, full: bool, seed: int) -> None:
        self.settings = settings
        self.full = full
        self.seed = seed
        self.lab: Lab | None = None

    def prepare(self, case: "LabCase") -> None:
        settings = dataclasses.replace(self.settings, **case.needs())
        if settings != self.settings:
            self.discard()
            self.settings = settings
        if self.lab is None:
            self.lab = Lab.up(self.settings)

    def discard(self) -> None:
        if self.lab is not None:
            self.lab = None
            down()

    def evidence(self) -> str:
        assert self.lab is not None
        parts = [log_tails()]
        # A container has neither a kernel nor etlmd.
        for node in [] if self.settings.on_host else self.lab.running_nodes():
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
    # Whether it needs containers or guests. None takes either.
    on_host: bool | None = False
    fence = Settings.fence
    node_count = Settings.nodes
    slab_debug = Settings.slab_debug
    # The next test then gets a new lab.
    spoils_the_lab = False

    rig: Rig
    node1: Node
    node2: Node
    node3: Node

    def __init__(self, method_name: str = "runTest") -> None:
        super().__init__(method_name)
        self.remarks: list[str] = []

    def needs(self) -> dict[str, Any]:
        """Tests that need the same settings share a lab."""
        return {"slab_debug": self.slab_debug, "nodes": self.node_count, "fence": self.fence}

    def is_slow(self) -> bool:
        return hasattr(getattr(self, self._testMethodName), "slow")

    def setUp(self) -> None:
        assert self.rig.lab is not None
        self.lab = self.rig.lab
        self.nodes = self.lab.nodes
        for node in self.nodes:
            setattr(self, node.name, node)
        # The nodes that the fence agent may end during the test.
        self.victims: list[Node] = []

    def tearDown(self) -> None:
        self.assertLessEqual(set(self.take_fenced()), {node.name for node in self.victims})
        for node in self.nodes:
            self.assertEqual(node.kernel_trouble(), [], node.name)

    def take_fenced(self) -> list[str]:
        """Whom the fence agent has ended since the last call."""
        names = []
        for log in paths.LOGS.glob("*/fence.log"):
            names += [line.removeprefix("fenced ") for line in log.read_text().splitlines()]
            log.write_text("")
        return sorted(names)

    def kill(self, *nodes: Node) -> None:
        self.victims += nodes
        for node in nodes:
            node.kill()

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
        return etcd.keys(key_prefix(volume))

    def keys_of(self, node: Node, volume: Volume = SHARED) -> set[str]:
        """Its claims, holds and waits."""
        return {key for key in self.lock_keys(volume) if key.endswith(f"/{node.name}")}

    def assert_no_keys(self, volume: Volume) -> None:
        if self.lab.stack.uses_etcd:
            try:
                wait_until(lambda: not self.lock_keys(volume), "the keys to go", timeout_s=20)
            except LabError:
                self.assertEqual(self.lock_keys(volume), [])

    def assert_volume_is_clean(self) -> None:
        """The short run does not wait for deferred deletes, and so accepts orphans."""
        if self.rig.full:
            fsck.await_deferred_deletes()
            self.lab.fsck()
        else:
            self.lab.fsck_after_crash()
        self.lab.mount()
