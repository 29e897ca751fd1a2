# SPDX-License-Identifier: Apache-2.0
"""The life of a whole lab."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from . import build, etcd, host, initramfs, network, paths, processes
from .container import Container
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
        kind = Container if settings.on_host else Node
        self.nodes = [kind(number) for number in range(1, settings.nodes + 1)]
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
            self.stack.mount(node)

    def mount(self) -> None:
        on_each(self.mounters, self.stack.mount)

    def unmount(self) -> None:
        on_each(self.running_nodes(), self.stack.unmount)

    def fsck(self) -> str:
        self.unmount()
        return self.stack.check(self.running_nodes())

    def fsck_after_crash(self) -> int:
        """Repairs what a crash leaves, so that later checks can be strict. Counts the orphans."""
        self.unmount()
        orphans = SHARED.check_after_crash()
        SHARED.repair()
        return orphans

    def _attach_disks(self, node: Node) -> list[str]:
        if self.settings.on_host:
            return [str(volume.image) for volume in VOLUMES]
        return _VIRTIO_DISKS if node.has_disks(self.settings) else STORAGE.log_in(node)

    def _install(self, node: Node) -> None:
        disks = self._attach_disks(node)
        node.run(" && ".join(volume.link_command(disk) for volume, disk in zip(VOLUMES, disks)))
        self.stack.install(node, self.nodes, self.settings.fence)
        if self.stack.uses_etcd and self.settings.etcd_delay_ms:
            node.delay_cluster_traffic(self.settings.etcd_delay_ms)

    def _create(self) -> None:
        products = self.stack.build(self.settings.kernel)
        paths.STATE.mkdir()
        if self.settings.on_host:
            paths.FOLDER_ON_DISK.mkdir(mode=0o700)
            host.run("mount", "--bind", paths.FOLDER_ON_DISK, paths.STATE)
        else:
            host.run("mount", "-t", "tmpfs", "-o", "mode=700", paths.NAME, paths.STATE)
        paths.LOGS.mkdir()
        paths.PIDS.mkdir()
        self.settings.save()
        storage = [] if self.nodes[0].has_disks(self.settings) else [STORAGE]
        guests = [*self.nodes, *storage]
        network.create([] if self.settings.on_host else [guest.number for guest in guests])
        if self.stack.uses_etcd and not self.settings.etcd_in_guests:
            etcd.launch()
        if self.settings.on_host:
            initramfs.fill_local(paths.STATE / "local", products)
        else:
            initramfs.create(self.settings, products)
        for volume in VOLUMES:
            volume.create_image(self.settings.scale)
        self.stack.format(len(self.mounters))

        on_each(guests, lambda guest: guest.power_on(self.settings))
        if storage:
            STORAGE.export()
        on_each(self.nodes, self._install)
        if self.stack.uses_etcd:
            etcd.start()
        self.stack.found_cluster(self.nodes[0])
        on_each(self.nodes, self.stack.join)
        self.mount()
        self.stack.tune(self.nodes[0], self.settings)

    @staticmethod
    def up(settings: Settings) -> "Lab":
        """Leaves nothing behind if it fails."""
        if os.geteuid() != 0:
            raise LabError("the lab needs root, for its network namespace")
        _check_choice(settings)
        build.prepare_host()
        with (paths.CACHE / f"{paths.NAME}.lock").open("w") as lock:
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


def _check_choice(settings: Settings) -> None:
    stack = STACKS[settings.stack]
    if not stack.runs_with(settings):
        raise LabError(f"--stack {settings.stack} "
                       f"{'does not run with' if settings.on_host else 'needs'} --host")
    if settings.fence == "reservation" and settings.on_host:
        raise LabError("--fence reservation does not run with --host")
    if settings.fence == "reservation" and not stack.has_reservations:
        able = [name for name in STACKS if STACKS[name].has_reservations]
        raise LabError(f"--fence reservation needs one of the stacks {', '.join(able)}")


def down() -> None:
    for name in processes.running():
        processes.kill(name)
    network.destroy()
    # Path.is_mount() misses a bind mount within one file system.
    if host.attempt("mountpoint", paths.STATE).status == 0:
        host.run("umount", "--lazy", paths.STATE)
    if paths.STATE.exists():
        paths.STATE.rmdir()
    if paths.FOLDER_ON_DISK.exists():
        shutil.rmtree(paths.FOLDER_ON_DISK)


def log_tails(lines: int = 40) -> str:
    """The end of each guest's logs."""
    tails = []
    for log in sorted(paths.LOGS.glob("*/*.log")):
        if tail := log.read_text(errors="replace").splitlines()[-lines:]:
            tails += [f"--- {log.relative_to(paths.LOGS)}", *tail]
    return "\n".join(tails)
