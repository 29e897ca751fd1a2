# SPDX-License-Identifier: Apache-2.0
"""What GFS2's administrators do to a mounted volume, as docs/gfs2.md describes it."""

import nfs
from lab_case import LabCase, slow
from labkit import paths
from labkit.lab import on_each
from labkit.node import Node
from labkit.volume import CLUSTER_NAME, SHARED, SPARE
from labkit.workload import new_folder

_MIB = 2**20
_BLOCK_BYTES = 4096
_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
_LVM = paths.CACHE / "lvm"


class SpareVolume(LabCase):
    def format(self, journals: int, size_mib: int = SPARE.size_mib) -> None:
        self.node1.run(" ".join([*SPARE.mkfs_command(journals), "-J 8", SPARE.device,
                                 str(size_mib * _MIB // _BLOCK_BYTES)]))

    def tearDown(self) -> None:
        on_each(self.nodes, SPARE.unmount)
        self.assert_no_keys(SPARE)
        SPARE.check()
        super().tearDown()

    @staticmethod
    def write(node: Node, name: str, mib: int, user: str = "") -> str:
        """Returns what went wrong."""
        return node.attempt(f"{user} dd if=/dev/zero of={SPARE.mount_point}/{name} bs=1M "
                            f"count={mib} conv=fsync status=none").stderr

    def test_peer_uses_the_space_that_gfs2_grow_adds(self) -> None:
        self.format(journals=2, size_mib=64)
        on_each(self.nodes[:2], SPARE.mount)
        self.assertIn("No space left", self.write(self.node2, "file", 70))
        self.node1.run(f"gfs2_grow {SPARE.mount_point}")
        self.assertEqual(self.write(self.node2, "file", 70), "")
        self.assertEqual(int(self.node1.run(f"stat -c %s {SPARE.mount_point}/file")), 70 * _MIB)

    def test_node_mounts_with_the_journal_that_gfs2_jadd_adds(self) -> None:
        self.format(journals=2)
        on_each(self.nodes[:2], SPARE.mount)
        self.assertNotEqual(self.node3.attempt(SPARE.mount_command()).status, 0)
        self.node1.run(f"gfs2_jadd -j 1 -J 32 {SPARE.mount_point}")
        SPARE.mount(self.node3)
        self.node3.run(f"hostname >{SPARE.mount_point}/file")
        self.assertEqual(self.node2.run(f"cat {SPARE.mount_point}/file"), "node3\n")

    def test_quota_counts_what_a_user_writes_on_every_node(self) -> None:
        self.format(journals=3)
        on_each(self.nodes, lambda node: node.run(SPARE.mount_command("quota=on")))
        self.node1.run(f"chmod 1777 {SPARE.mount_point} && "
                       f"setquota -u 65534 0 {10 * 1024} 0 0 {SPARE.mount_point}")
        for node in self.nodes[1:]:
            self.assertEqual(self.write(node, node.name, 4, _NOBODY), "")
            node.run(f"quotasync {SPARE.mount_point}")
        self.assertIn("quota exceeded", self.write(self.node1, "more", 4, _NOBODY))

    def test_read_only_and_spectator_mounts_follow_a_writer(self) -> None:
        file = f"{SPARE.mount_point}/file"
        self.format(journals=2)
        SPARE.mount(self.node1)
        self.node2.run(SPARE.mount_command("ro"))
        self.node3.run(SPARE.mount_command("spectator"))
        for text in ("first", "second"):
            self.node1.run(f"echo {text} >{file}")
            for reader in self.nodes[1:]:
                self.assertEqual(reader.run(f"cat {file}"), f"{text}\n")
                self.assertIn("Read-only", self.write(reader, "file", 1))
        self.node2.run(f"mount -o remount,rw {SPARE.mount_point} && echo third >{file}")
        self.assertEqual(self.node3.run(f"cat {file}"), "third\n")


class SharedVolume(LabCase):
    def test_fsfreeze_holds_back_the_writers_of_every_node(self) -> None:
        file = f"{new_folder(self.node1)}/file"
        self.node1.run(f"fsfreeze --freeze {SHARED.mount_point}")
        writer = self.node2.start(f"echo thawed >{file}")
        self.assert_stalls(writer)
        self.node1.run(f"fsfreeze --unfreeze {SHARED.mount_point}")
        writer.succeed()
        self.assertEqual(self.node3.run(f"cat {file}"), "thawed\n")

    @slow
    def test_nfs_client_and_a_peer_see_each_others_changes(self) -> None:
        folder = new_folder(self.node1)
        nfs.serve(self.node1, folder)
        self.node1.run(f"echo client >{nfs.MOUNT_POINT}/file")
        self.node2.run(f"cd {folder} && echo peer >>file && mv file moved")
        # The server then has to find the inode from the client's handle alone.
        self.node1.run("lab-drop-caches")
        self.assertEqual(self.node1.run(f"cd {nfs.MOUNT_POINT} && ls && cat moved && rm moved"),
                         "moved\nclient\npeer\n")
        self.assertEqual(self.node3.run(f"ls {folder}"), "")
        nfs.stop_serving(self.node1)


class SharedLvm(LabCase):
    spoils_the_lab = True

    @staticmethod
    def lvm(node: Node, commands: str) -> None:
        node.run(f"""set -e
            export PATH={_LVM}/sbin:{_LVM}/usr/sbin:$PATH
            export LD_LIBRARY_PATH={_LVM}/lib/x86_64-linux-gnu:{_LVM}/usr/lib/x86_64-linux-gnu
            {commands}""", timeout_s=180)

    def start_lvmlockd(self, node: Node) -> None:
        node.write_file("/etc/lvm/lvm.conf", f"""
            global {{ use_lvmlockd = 1 sanlock_lv_extend = 16 }}
            local {{ host_id = {node.number} }}
            # The guests have no udev.
            devices {{ obtain_device_list_from_udev = 0 }}
            activation {{ udev_sync = 0 udev_rules = 0 monitoring = 0 }}""")
        self.lvm(node, """
            modprobe dm-mod
            mkdir -p /run/lvm /run/sanlock
            setsid sanlock daemon -D -w 0 -U root -G root </dev/null &>/var/log/lab/sanlock.log &
            timeout 30 sh -c 'until sanlock client status; do sleep 0.2; done'
            setsid lvmlockd -D --gl-type sanlock --sanlock-timeout 2 \\
                </dev/null &>/var/log/lab/lvmlockd.log &
            timeout 30 sh -c 'until lvmlockctl --info; do sleep 0.2; done'""")

    @slow
    def test_volume_on_a_logical_volume_is_shared_and_grows(self) -> None:
        pair, device, folder = self.nodes[:2], "/dev/cluster/data", "/mnt/data"
        on_each(pair, self.start_lvmlockd)
        self.lvm(self.node1, f"""
            wipefs --all /dev/vdb
            vgcreate --shared cluster /dev/vdb
            lvcreate --yes --activate sy --size 64M --name data cluster
            mkfs.gfs2 -O -p lock_dlm -t {CLUSTER_NAME}:data -j 2 -J 8 {device}""")
        # udev would make this link. LVM's own comes too late for lvmlockd.
        self.node2.run("ln -s /dev/dm-0 /dev/mapper/cluster-lvmlock")
        self.lvm(self.node2, "vgchange --lock-start cluster; lvchange --activate sy cluster/data")
        on_each(pair, lambda node: node.run(f"mkdir -p {folder} && mount {device} {folder}"))

        self.lvm(self.node1, "lvextend --lockopt skiplv --size 192M cluster/data")
        self.lvm(self.node2, "lvchange --lockopt skiplv --refresh cluster/data")
        self.node1.run(f"gfs2_grow {folder}")
        written = self.node2.run(f"yes | head -c 80M | tee {folder}/file | cksum")
        self.assertEqual(self.node1.run(f"cksum <{folder}/file"), written)
        on_each(pair, lambda node: node.run(f"umount {folder}"))
        self.node1.run(f"fsck.gfs2 -n {device}")
