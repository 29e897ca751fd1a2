# SPDX-License-Identifier: Apache-2.0
"""A volume moves from DLM to etlm and back, as docs/gfs2.md describes it."""

from lab_case import ETLM_ONLY, LabCase, slow
from labkit.lab import on_each
from labkit.node import Node
from labkit.stack import configure_etlm
from labkit.stacks import STACKS
from labkit.volume import CLUSTER_NAME, SHARED
from labkit.workload import new_folder

_ETLM_CLUSTER = "moved"


class Migration(LabCase):
    stacks = ETLM_ONLY
    spoils_the_lab = True

    def reboot(self, node: Node, stack: str) -> None:
        node.kill()
        node.power_on(self.lab.settings)
        node.run(SHARED.link_command("/dev/vda"))
        STACKS[stack].install(node, self.nodes, self.fence)
        if stack == "etlm":
            configure_etlm(node, self.fence, _ETLM_CLUSTER)
            node.run("etlm init")
        STACKS[stack].join(node)

    def rename(self, cluster: str) -> None:
        self.node1.run(f"tunegfs2 -o locktable={cluster}:{SHARED.name} {SHARED.device}")

    def assert_refused(self, node: Node, reason: str) -> None:
        self.assertNotEqual(node.attempt(SHARED.mount_command()).status, 0)
        self.assertIn(reason, node.run("dmesg"))

    def add_files_and_leave(self, nodes: list[Node], folder: str, name: str) -> None:
        """Each node first checks all that is there."""
        on_each(nodes, SHARED.mount)
        for node in nodes:
            node.run(f"""set -e; mkdir -p {folder}; cd {folder}
                sha256sum --quiet --check sums
                for size in 1 4000 100000 3000000; do
                    head -c $size /dev/urandom >{name}-{node.name}-$size
                done
                sha256sum {name}-{node.name}-* >>sums""")
        on_each(nodes, SHARED.unmount)

    @slow
    def test_data_stays_whole_and_the_other_lock_manager_stays_out(self) -> None:
        movers = self.nodes[:2]
        folder = new_folder(self.node1)
        self.node1.run(f"cd {folder} && echo >seed && sha256sum seed >sums")
        self.lab.unmount()
        on_each(self.nodes, lambda node: self.reboot(node, "dlm"))
        self.add_files_and_leave(self.nodes, folder, "before")

        on_each(movers, lambda node: self.reboot(node, "etlm"))
        self.assert_refused(self.node1, "belongs to cluster")
        self.rename(_ETLM_CLUSTER)
        SHARED.mount(self.node2)
        self.assert_refused(self.node3, "does not match the application cluster name")
        SHARED.unmount(self.node2)
        self.add_files_and_leave(movers, folder, "between")

        self.rename(CLUSTER_NAME)
        self.assert_refused(self.node2, "belongs to cluster")
        on_each(movers, lambda node: self.reboot(node, "dlm"))
        self.add_files_and_leave(self.nodes, folder, "after")
        SHARED.check()
