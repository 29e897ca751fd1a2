# SPDX-License-Identifier: Apache-2.0
"""Fencing by SCSI reservations, on the kernel's iSCSI target."""

import dataclasses
from collections.abc import Callable

from disk import disk_keys, is_reserved
from lab_case import ETLM_ONLY, LabCase, slow
from labkit import etcd, fsck
from labkit.lab import on_each
from labkit.ledger import Ledger
from labkit.node import Node
from labkit.slots import await_eviction
from labkit.storage import STORAGE
from labkit.volume import SHARED, SPARE, Volume
from labkit.waiting import wait_until

_SPARE_SECTORS = SPARE.size_mib << 11


class ReservationCase(LabCase):
    stacks = ETLM_ONLY
    fence = "reservation"

    def assert_cannot_write(self, node: Node, device: str) -> None:
        """Tries the first sector, which GFS2 leaves unused."""
        result = node.attempt(f"dd if=/dev/zero of={device} count=1 oflag=direct")
        self.assertRegex(result.stderr, "writing.*(Invalid exchange|Input/output error)")

    def assert_released(self, volume: Volume) -> None:
        self.assertEqual(disk_keys(self.node1, volume), [])
        self.assertFalse(is_reserved(self.node1, volume))

    def reboot(self, node: Node) -> None:
        node.kill()
        self.lab.boot(node)


class SharedDisk(ReservationCase):
    def test_last_unmount_removes_the_reservation(self) -> None:
        self.assertEqual(len(set(disk_keys(self.node1, SHARED))), len(self.nodes))
        on_each([self.node1, self.node2], SHARED.unmount)
        self.assertTrue(is_reserved(self.node1, SHARED))
        self.assert_cannot_write(self.node1, SHARED.device)
        self.lab.fsck()
        self.assert_released(SHARED)
        self.lab.mount()

    @slow
    def test_paused_node_changes_nothing_once_fenced(self) -> None:
        self.check_shut_out(Node.pause, Node.resume)

    @slow
    def test_cut_node_changes_nothing_once_fenced(self) -> None:
        self.check_shut_out(Node.cut, Node.heal)

    @slow
    def test_node_that_loses_its_disk_is_fenced_and_the_others_go_on(self) -> None:
        ledger = Ledger(self.node1)
        ledger.start(self.nodes)
        ledger.excuse(self.node3)
        self.node3.run(f"echo offline >/sys/block/$(basename $(readlink {SHARED.device}))"
                       "/device/state")
        await_eviction(self.node3)
        ledger.await_progress()
        self.reboot(self.node3)
        ledger.stop()
        self.remarks.append(f"{ledger.verify(self.node3)} fsynced records")
        self.lab.fsck_after_crash()
        self.lab.mount()

    def check_shut_out(self, isolate: Callable[[Node], None],
                       let_go: Callable[[Node], None]) -> None:
        victim, survivors = self.node3, [self.node1, self.node2]
        ledger = Ledger(self.node1)
        ledger.start(self.nodes)
        isolate(victim)
        ledger.excuse(victim)
        await_eviction(victim)
        ledger.await_progress()
        ledger.stop()
        # From here on, any change would be the victim's. The reservation must outlast this.
        on_each(survivors, SHARED.unmount)
        self.assert_no_keys(SHARED)
        before = SHARED.image.stat().st_mtime_ns, etcd.revision()

        let_go(victim)
        victim.await_withdraw()
        self.assert_cannot_write(victim, SHARED.device)
        victim.run("lab-etlmd signal KILL")
        self.assertNotEqual(victim.attempt(SPARE.mount_command(), timeout_s=20).status, 0)
        self.assert_cannot_write(victim, SHARED.device)
        self.assertEqual((SHARED.image.stat().st_mtime_ns, etcd.revision()), before)

        self.reboot(victim)
        wait_until(lambda: len(disk_keys(victim, SHARED)) == 1, "the survivors' keys to go")
        self.remarks.append(f"{ledger.verify(victim)} fsynced records")
        self.lab.fsck_after_crash()
        self.assert_released(SHARED)
        self.lab.mount()


class MappedDisk(ReservationCase):
    """Device-mapper devices on the spare disk of two nodes."""

    def setUp(self) -> None:
        super().setUp()
        self.pair = [self.node1, self.node3]

    def map(self, node: Node, volume: Volume, table: str, uuid_prefix: str = "") -> None:
        node.run(f"modprobe dm_mod && DM_DISABLE_UDEV=1 dmsetup create {volume.name} "
                 f"--uuid {uuid_prefix}{volume.name} --table '{table}' && "
                 + volume.link_command(f"/dev/mapper/{volume.name}"))

    def format_and_mount(self, *volumes: Volume) -> None:
        for volume in volumes:
            self.node1.run(" ".join([*volume.mkfs_command(len(self.pair)), volume.device]))
        for volume in volumes:
            on_each(self.pair, volume.mount)

    def check_fence(self, volumes: list[Volume], victims_paths: list[str]) -> None:
        ledgers = [Ledger(self.node1, volume) for volume in volumes]
        for ledger in ledgers:
            ledger.start(self.pair)
        self.node3.pause()
        for ledger in ledgers:
            ledger.excuse(self.node3)
            ledger.await_progress()
        for volume in [*volumes, SHARED]:
            await_eviction(self.node3, volume)
        self.node3.resume()
        for path in victims_paths:
            self.assert_cannot_write(self.node3, path)
        self.reboot(self.node3)

        for ledger, volume in zip(ledgers, volumes):
            ledger.stop()
            ledger.verify(self.node1)
            volume.unmount(self.node1)
            fsck.count_orphans(self.node1.attempt(f"fsck.gfs2 -n {volume.device}"))
            self.node1.run(f"DM_DISABLE_UDEV=1 dmsetup remove {volume.name}")
        self.assert_released(SPARE)

    @slow
    def test_two_volumes_share_a_registration(self) -> None:
        halves = [dataclasses.replace(SPARE, name=name) for name in ("left", "right")]
        sectors = _SPARE_SECTORS // len(halves)
        for node in self.pair:
            for place, half in enumerate(halves):
                self.map(node, half, f"0 {sectors} linear {SPARE.device} {place * sectors}")
        self.format_and_mount(*halves)
        halves[0].unmount(self.node3)
        self.assertEqual(len(disk_keys(self.node1, SPARE)), len(self.pair))
        halves[0].mount(self.node3)
        self.check_fence(halves, [SPARE.device])

    @slow
    def test_multipath_registers_and_fences_every_path(self) -> None:
        volume = dataclasses.replace(SPARE, name="multipath")
        paths = {node: [SPARE.device, STORAGE.log_in(node, path=1)[-1]] for node in self.pair}
        for node, (first, second) in paths.items():
            self.map(node, volume, f"0 {_SPARE_SECTORS} multipath 0 0 1 1 round-robin 0 2 1 "
                                   f"{first} 1 {second} 1", uuid_prefix="mpath-")
        self.format_and_mount(volume)
        self.assertEqual(len(disk_keys(self.node1, SPARE)), 2 * len(self.pair))
        self.check_fence([volume], paths[self.node3])
