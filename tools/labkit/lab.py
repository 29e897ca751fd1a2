# SPDX-License-Identifier: Apache-2.0
"""The life of a whole lab."""

import fcntl
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from . import build, etcd, host, initramfs, network, paths, processes
from .errors import LabError
from .node import Node
from .settings import Settings
from .stacks import STACKS
from .storage import STORAGE
from .volume import SHARED, VOLUMES

_VIRTIO_DISKS = ["/dev/vda", "/dev/vdb"]


def on_each(nodes: Iterable[Node], action: Callable[[Node], object]) -> None:
    """Acts on all the nodes at once."""
    with ThreadPoolExecutor(max_workers=64) as pool:
        list(pool.map(action, nodes))


class Lab:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.stack = STACKS[settings.stack]
        self.nodes = [Node(number) for number in range(1, settings.nodes + 1)]
        self.mounters = self.stack.mounters(self.nodes)

    def node(self, number: int) -> Node:
        if not 1 <= number <= len(self.nodes):
            raise LabError(f"there is no node {number}; this lab has 1 to {len(self.nodes)}")
        return self.nodes[number - 1]

    def running_nodes(self) -> list[Node]:
        return [node for node in self.nodes if node.is_running()]

    def boot(self, node: Node) -> None:
        if node.is_running():
            raise LabError(f"{node.name} is already running")
        self.stack.await_absence(node, self.running_nodes())
        self.start(node)

    def start(self, node: Node) -> None:
        """Boots and mounts without waiting for the last boot's fence."""
        node.power_on(self.settings)
        self._install(node)
        self.stack.join(node)
        if node in self.mounters:
            SHARED.mount(node)

    def mount(self) -> None:
        on_each(self.mounters, SHARED.mount)

    def unmount(self) -> None:
        on_each(self.running_nodes(), SHARED.unmount)

    def fsck(self) -> str:
        self.unmount()
        return SHARED.check()

    def fsck_after_crash(self) -> int:
        """Repairs what a crash leaves, so that later checks can be strict. Counts the orphans."""
        self.unmount()
        orphans = SHARED.check_after_crash()
        SHARED.repair()
        return orphans

    def _install(self, node: Node) -> None:
        disks = _VIRTIO_DISKS if node.has_disks(self.settings) else STORAGE.log_in(node)
        node.run(" && ".join(volume.link_command(disk) for volume, disk in zip(VOLUMES, disks)))
        self.stack.install(node, self.nodes, self.settings.fence)
        if self.stack.uses_etcd and self.settings.etcd_delay_ms:
            node.delay_cluster_traffic(self.settings.etcd_delay_ms)

    def _create(self) -> None:
        products = self.stack.build(self.settings.kernel)
        paths.STATE.mkdir()
        host.run("mount", "-t", "tmpfs", "-o", "mode=700", "etlm-lab", paths.STATE)
        paths.LOGS.mkdir()
        paths.PIDS.mkdir()
        self.settings.save()
        storage = [] if self.nodes[0].has_disks(self.settings) else [STORAGE]
        guests = [*self.nodes, *storage]
        network.create([guest.number for guest in guests])
        if self.stack.uses_etcd and not self.settings.etcd_in_guests:
            etcd.launch()
        initramfs.create(self.settings, products)
        for volume in VOLUMES:
            volume.format(len(self.mounters), self.stack.lock_protocol)

        on_each(guests, lambda guest: guest.power_on(self.settings))
        if storage:
            STORAGE.export()
        on_each(self.nodes, self._install)
        if self.stack.uses_etcd:
            etcd.start()
        self.stack.found_cluster(self.nodes[0])
        on_each(self.nodes, self.stack.join)
        self.mount()
        if self.settings.spread_folders:
            self.nodes[0].run(f"chattr +T {SHARED.mount_point}")

    @staticmethod
    def up(settings: Settings) -> "Lab":
        """Leaves nothing behind if it fails."""
        if os.geteuid() != 0:
            raise LabError("the lab needs root, for its network namespace")
        build.prepare_host()
        with (paths.CACHE / "up.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if processes.running():
                raise LabError("a lab is already up; end it with tools/lab down")
            # The remains of a lab whose processes were killed.
            down()
            lab = Lab(settings)
            try:
                lab._create()
            except BaseException as error:
                logs = log_tails()
                down()
                if isinstance(error, LabError):
                    raise LabError(f"{error}\n{logs}".strip()) from None
                raise
        return lab


def down() -> None:
    for name in processes.running():
        processes.kill(name)
    network.destroy()
    if paths.STATE.is_mount():
        host.run("umount", "--lazy", paths.STATE)
    if paths.STATE.exists():
        paths.STATE.rmdir()


def log_tails(lines: int = 40) -> str:
    """The end of each guest's logs."""
    tails = []
    for log in sorted(paths.LOGS.glob("*/*.log")):
        if tail := log.read_text(errors="replace").splitlines()[-lines:]:
            tails += [f"--- {log.relative_to(paths.LOGS)}", *tail]
    return "\n".join(tails)
