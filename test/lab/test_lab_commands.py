# SPDX-License-Identifier: Apache-2.0
"""tools/lab does what the other tests and its users rely on."""

import subprocess

from lab_case import ETLM_ONLY, LabCase, slow
from labkit import paths
from labkit.network import CLUSTER
from labkit.volume import SHARED
from labkit.workload import new_folder


def lab(*words: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run([paths.TOOLS / "lab", *words], input=stdin, capture_output=True,
                          timeout=900)


class Commands(LabCase):
    stacks = ("etlm", "dlm", "nolock")

    def test_run_passes_streams_and_status_through(self) -> None:
        data = bytes(range(256)) * 4096
        done = lab("run", "2", "cat; hostname >&2; exit 7", stdin=data)
        self.assertEqual((done.returncode, done.stderr), (7, b"node2\n"))
        self.assertTrue(done.stdout == data)

    def test_second_lab_is_refused(self) -> None:
        done = lab("up")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"already up", done.stderr)


class Faults(LabCase):
    # DLM would fence the node even without a mount.
    stacks = ("etlm", "nolock")

    def setUp(self) -> None:
        super().setUp()
        SHARED.unmount(self.node2)

    def tearDown(self) -> None:
        self.lab.stack.join(self.node2)
        if self.node2 in self.lab.mounters:
            SHARED.mount(self.node2)
        super().tearDown()

    def test_cut_node_takes_commands_and_reaches_no_peer_until_healed(self) -> None:
        ping = f"busybox ping -c 1 -W 1 {CLUSTER.address(1)}"
        lab("cut", "2").check_returncode()
        self.assertIn(b"100% packet loss", lab("run", "2", ping).stdout)
        lab("heal", "2").check_returncode()
        self.node2.run(f"until {ping}; do :; done")

    def test_paused_node_does_nothing_until_resumed(self) -> None:
        command = self.node2.start("echo listening; read")
        command.await_line("listening")
        lab("pause", "2").check_returncode()
        command.send(b"\n")
        self.assert_stalls(command)
        lab("resume", "2").check_returncode()
        command.succeed()


class Recovery(LabCase):
    @slow
    def test_killed_node_is_fenced_and_boots_again(self) -> None:
        path = f"{new_folder(self.node3)}/file"
        self.node3.run(f"echo victim >{path} && sync {path}")
        self.victims.append(self.node3)
        lab("kill", "3").check_returncode()
        lab("boot", "3").check_returncode()
        self.node1.run(f"echo survivor >>{path}")
        self.assertEqual(self.node3.run(f"cat {path}"), "victim\nsurvivor\n")


class Chaos(LabCase):
    stacks = ETLM_ONLY

    @slow
    def test_random_faults_lose_nothing(self) -> None:
        self.victims += self.nodes
        done = lab("chaos", "--faults", "10", "--seed", str(self.rig.seed))
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())
