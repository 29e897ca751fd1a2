# SPDX-License-Identifier: Apache-2.0
"""A node that is a set of namespaces on the host. It starts at once, and can run only FUSE."""

import contextlib
import os
import signal

from . import network, paths, processes
from .network import CLUSTER, CONTROL
from .node import AGENT_PORT, Node
from .settings import Settings

# As a node sees the folder that it alone has on the host's disk.
OWN_DISK = "/srv/disk"
_LINKS = {"eth0": CLUSTER, "eth1": CONTROL}


class Container(Node):
    def _launch(self, settings: Settings) -> None:
        (paths.OWN_DISKS / self.name).mkdir(parents=True, exist_ok=True)
        links = "\n".join(f"{link} {net.mac(self.number)} {net.address(self.number)} "
                          f"{net.tap(self.number)} {net.bridge}" for link, net in _LINKS.items())
        processes.start(self.name, [
            *network.INSIDE, f"lab_node={self.name}", f"lab_agent_port={AGENT_PORT}",
            f"lab_control_address={CONTROL.address(self.number)}", f"lab_links={links}",
            f"lab_namespace={paths.NAME}", f"lab_state={paths.STATE}", f"lab_cache={paths.CACHE}",
            f"lab_checkout={paths.CHECKOUT}",
            "unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--kill-child",
            paths.TOOLS / "guest/container-init"], self._console)

    def kill(self) -> None:
        """The cables go first, or the host's kernel would tell the peers."""
        if self.is_running():
            for net in _LINKS.values():
                net.remove_link(self.number)
        super().kill()

    def pause(self) -> None:
        self._signal_all(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal_all(signal.SIGCONT)

    def _signal_all(self, number: signal.Signals) -> None:
        for pid in processes.descendants(processes.pid(self.name)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def kernel_trouble(self) -> list[str]:
        return []


def forget_own_disks() -> None:
    """Drops their files from the host's cache, which etlmfs's direct I/O never uses."""
    for file in filter(os.path.isfile, paths.OWN_DISKS.glob("**/*")):
        with file.open("rb") as content:
            os.posix_fadvise(content.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
