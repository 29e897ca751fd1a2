# SPDX-License-Identifier: Apache-2.0
"""What the lab asks of the software that serves /mnt/shared."""

from pathlib import Path

from . import build, etcd
from .errors import LabError
from .node import Node
from .settings import Settings
from .volume import CLUSTER_NAME

FENCE_AGENT = "/usr/local/bin/lab-fence"
_AGENT_SECTIONS = f"""
[fence]
methods = agent

[agent]
program = {FENCE_AGENT}
"""


def introduce_monitors(node: Node, nodes: list[Node]) -> None:
    """Tells the fence agent where to end each node."""
    node.run("mkdir -p /etc/lab" + "".join(
        " && echo {} {} >/etc/lab/monitor-of-{}".format(*peer.monitor, peer.name)
        for peer in nodes))


def configure_etlm(node: Node, fence: str, cluster_name: str = CLUSTER_NAME,
                   node_name: str | None = None) -> None:
    # Reservations are etlm's default.
    fencing = _AGENT_SECTIONS if fence == "agent" else ""
    node.write_file("/etc/etlm/etlm.conf", f"""\
[cluster]
name = {cluster_name}

[node]
name = {node_name or node.name}

[etcd]
endpoints = {", ".join(map(etcd.endpoint, etcd.MEMBERS))}
plaintext = yes
quota_mib = {Settings.load().etcd_quota_mib}
{fencing}""")


class Stack:
    uses_etcd = False
    # The process on each node that talks to it.
    daemon = "etlmd"
    # Some time after the call that caused them, and sync(1) does not hurry them.
    defers_commits = False
    runs_in_guests = True
    runs_on_host = False
    has_reservations = False

    def runs_with(self, settings: Settings) -> bool:
        return self.runs_on_host if settings.on_host else self.runs_in_guests

    def mounters(self, nodes: list[Node]) -> list[Node]:
        return nodes

    def build(self, kernel: str) -> list[Path]:
        """Returns the files that the nodes need."""
        return build.programs("lab-agent", "lab-workload")

    def format(self, mounters: int) -> None:
        """Runs on the host, before any node has booted."""

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        """Loads and configures, on a node that has just booted."""

    def found_cluster(self, node: Node) -> None:
        """Runs once in a lab's life, after install."""

    def join(self, node: Node) -> None:
        """Returns once the node can mount."""

    def mount(self, node: Node) -> None:
        raise NotImplementedError

    def tune(self, node: Node, settings: Settings) -> None:
        """Runs once in a lab's life, after the mounts."""

    def unmount(self, node: Node) -> None:
        """Does nothing where it is not mounted."""
        raise NotImplementedError

    def check(self, nodes: list[Node]) -> str:
        """Takes the running nodes, which have unmounted. Returns fsck's report, or raises."""
        raise LabError("this stack has no fsck")

    def await_absence(self, node: Node, survivors: list[Node]) -> None:
        """Returns once a dead node can boot again: a late fence would kill the new boot."""
