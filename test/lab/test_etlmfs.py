# SPDX-License-Identifier: Apache-2.0
"""etlmfs under the faults of whole machines."""

import os
import shlex
import subprocess
from pathlib import Path

from lab_case import ETLMFS_ONLY, LabCase, slow
from labkit import host, paths
from labkit.chaos import check_arenas_of_fenced
from labkit.fuse_stacks import Etlmfs
from labkit.workload import new_folder

# Has the lock at "ready". Then it takes one step for each line of input.
_LATE_WRITER = """
import os, sys
file = os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT)
os.pwrite(file, b"first", 0)
os.fsync(file)
print("ready", flush=True)
input()
os.pwrite(file, b"stale", 0)
print("written", flush=True)
input()
os.fsync(file)
"""

_FOLLOWER = """
import os, sys
appender = os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
reader, left = os.open(sys.argv[1], os.O_RDONLY), 3000 * 10
if not os.fork():
    for _ in range(3000):
        os.write(appender, b"x" * 10)
    os._exit(0)
while left:
    left -= len(news := os.read(reader, 4096))
    assert b"\\0" not in news, "zeros"
"""


class EtlmfsCase(LabCase):
    stacks = ETLMFS_ONLY
    on_host = None

    def setUp(self) -> None:
        super().setUp()
        self.path = f"{new_folder(self.node3)}/file"

    def assert_volume_is_clean(self) -> None:
        self.lab.fsck()
        self.lab.mount()


class Session(EtlmfsCase):
    def test_node_paused_past_its_session_publishes_nothing(self) -> None:
        writer = self.node3.start(f"python3 -c {shlex.quote(_LATE_WRITER)} {self.path}")
        writer.await_line("ready")
        # The cut keeps the write from being published before the pause.
        self.node3.cut()
        writer.send(b"\n")
        writer.await_line("written")
        self.node3.pause()
        self.node3.heal()
        self.node1.run(f"printf newer | dd of={self.path} conv=notrunc,fsync")
        self.node3.resume()
        writer.send(b"\n")
        self.assertIn("Input/output error", writer.finish().stderr)
        self.assertEqual([node.run(f"cat {self.path}") for node in self.nodes], ["newer"] * 3)
        self.assertEqual(Etlmfs.end_mount(self.node3), Etlmfs.exit_lost_writes)
        self.assert_volume_is_clean()


class Appends(EtlmfsCase):
    def test_reader_on_the_same_node_sees_no_zeros(self) -> None:
        """Linux 6.1 keeps the pages that a write passes by."""
        self.node3.run(f"python3 -c {shlex.quote(_FOLLOWER)} {self.path}", timeout_s=120)


class Fencing(EtlmfsCase):
    """By the agent in guests, and by the timer alone on the host."""

    def setUp(self) -> None:
        super().setUp()
        self.node3.run(f"echo victim >{self.path} && sync {self.path}")
        self.assertTrue(Etlmfs.arenas_of(self.node3))
        self.victims.append(self.node3)

    def survive(self) -> None:
        self.node1.run(f"echo survivor >>{self.path} && sync {self.path}")
        Etlmfs.await_eviction(self.node3)
        check_arenas_of_fenced(self.lab, self.node3)

    def assert_returns(self) -> None:
        self.assertEqual(self.node3.run(f"cat {self.path}"), "victim\nsurvivor\n")
        self.assert_volume_is_clean()

    @slow
    def test_killed_node_boots_again(self) -> None:
        self.node3.kill()
        self.survive()
        self.lab.boot(self.node3)
        self.assert_returns()

    @slow
    def test_cut_node_is_ended_or_fences_itself(self) -> None:
        self.node3.cut()
        self.survive()
        if self.lab.settings.on_host or self.fence == "reservation":
            self.assertEqual(Etlmfs.await_exit(self.node3), Etlmfs.exit_fenced)
            self.node3.heal()
            self.lab.stack.mount(self.node3)
        else:
            self.assertFalse(self.node3.is_running())
            self.lab.boot(self.node3)
        self.assert_returns()

    @slow
    def test_random_faults_lose_nothing(self) -> None:
        self.victims += self.nodes
        host.run(paths.TOOLS / "lab", "chaos", "--faults", "10", "--seed", str(self.rig.seed),
                 timeout_s=900)


class FencingByReservation(Fencing):
    on_host = False
    fence = "reservation"


class Demo(LabCase):
    stacks = ETLMFS_ONLY
    on_host = True

    def test_shows_the_volume_and_leaves_nothing(self) -> None:
        name = f"etlm-lab-demo{os.getpid()}"
        done = subprocess.run([paths.TOOLS / "demo", "--etlmfs"], capture_output=True, text=True,
                              env={**os.environ, "LAB_NAME": name}, timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        for text in ("30 node1\n", "30 node2\n", "30 node3\n", "\n100\n",
                     "last words of node3\nnode1 carries on\n", "The volume is clean."):
            self.assertIn(text, done.stdout)
        for folder in (Path("/run"), Path("/run/netns"), paths.FOLDER_ON_DISK.parent):
            self.assertEqual(list(folder.glob(f"{name}*")), [])
        self.assertEqual(host.attempt("pgrep", "-f", name).stdout, "")
