# SPDX-License-Identifier: Apache-2.0
"""Follows docs/install.md in guests that boot systemd and have only the built packages.

Such a lab is slow to boot, so each test is a series of steps, and every step reports.
"""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from lab_case import LabCase, slow
from labkit import host, paths
from labkit.lab import on_each
from labkit.ledger import Ledger
from labkit.network import CLUSTER
from labkit.node import Node
from labkit.stacks import Etlm
from labkit.volume import SHARED, SPARE
from labkit.waiting import wait_until

UNITS = ("etlmd", "etlm-etcd")
DKMS_FOLDER = "/lib/modules/$(uname -r)/updates/dkms"
GFS2_NEEDS = "grep '/gfs2.ko[.a-z]*:' /lib/modules/$(uname -r)/modules.dep"
OTHER_LINK_VERSION = 9999


def unit_property(node: Node, unit: str, name: str) -> str:
    return node.run(f"systemctl show --value --property {name} {unit}").strip()


def loaded_modules(node: Node) -> set[str]:
    return set(node.run("ls /sys/module").split()) & {"dlm", "gfs2", "lock_etcd"}


def console(node: Node) -> str:
    """The last boot's, with its journal."""
    text = (paths.LOGS / node.name / "console.log").read_text(errors="replace")
    return text[text.rindex("Started lab-agent.service"):]


def upload(node: Node, source: Path, target: str) -> None:
    command = node.start(f"cat >{target}")
    command.send(source.read_bytes())
    command.succeed()


def power_off(node: Node) -> None:
    node.run("systemd-run --on-active=100ms --timer-property=AccuracySec=1ms systemctl poweroff")
    wait_until(lambda: not node.is_running(), f"{node.name} to power off", timeout_s=180)


def build_newer_package(folder: Path) -> Path:
    (package,) = (paths.BUILD / "package").glob("etlm_*.deb")
    host.run("dpkg-deb", "--raw-extract", package, folder / "tree")
    host.run("sed", "-i", "/^Version:/s/$/+newer/", folder / "tree/DEBIAN/control")
    host.run("dpkg-deb", "-Zgzip", "--build", folder / "tree", folder / "newer.deb")
    return folder / "newer.deb"


def build_other_module(folder: Path, kernel: str) -> Path:
    source = shutil.copytree(paths.CHECKOUT / "kmod", folder / "kmod")
    host.run("sed", "-i", f"/define ETLM_LINK_VERSION/s/[0-9]*$/{OTHER_LINK_VERSION}/",
             source / "shared/etlm_link.h")
    host.run("make", "-j2", "-C", paths.kernel_folder(kernel) / "headers", f"M={source}",
             "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules", timeout_s=600)
    host.run("strip", "--strip-debug", source / "lock_etcd.ko")
    return source / "lock_etcd.ko"


class PackagesCase(LabCase):
    """The lab has run `etlm found`, `mkfs.gfs2`, `etlm join` and `mount`."""

    stacks = ("packages",)
    spoils_the_lab = True

    def setUp(self) -> None:
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tearDown(self) -> None:
        for node in self.lab.running_nodes():
            self.assertEqual(node.kernel_trouble(), [], node.name)

    def take_steps(self, *steps: Callable[[], None]) -> None:
        for step in steps:
            start = time.monotonic()
            with self.subTest(step.__name__):
                step()
                self.assertEqual(self.take_fenced(), [])
                self.remarks.append(f"{time.monotonic() - start:5.1f} s  {step.__name__}")

    def assert_fails(self, node: Node, command: str, reason: str = "") -> None:
        result = node.attempt(command)
        self.assertNotEqual(result.status, 0, command)
        self.assertIn(reason, result.stdout + result.stderr)

    def assert_in_order(self, text: str, *events: str) -> None:
        self.assertRegex(text, re.compile(".*".join(map(re.escape, events)), re.DOTALL))

    def assert_dlm_is_back(self, node: Node) -> None:
        self.assertEqual(loaded_modules(node), set())
        node.run("modprobe gfs2")
        self.assertEqual(loaded_modules(node), {"dlm", "gfs2"})

    def survive_death_of_node3(self) -> None:
        ledger = Ledger(self.node1)
        ledger.start(self.nodes)
        ledger.excuse(self.node3)
        self.node3.kill()
        self.lab.stack.await_absence(self.node3, [self.node1, self.node2])
        ledger.await_progress()
        ledger.stop()
        self.assertGreater(ledger.verify(self.node2), 0)


class WithAnAgent(PackagesCase):
    @slow
    def test_from_installing_to_shutting_down(self) -> None:
        self.take_steps(
            self.gfs2_would_load_on_the_module, self.manuals_and_completion_are_there,
            self.etcd_speaks_only_tls, self.units_are_confined_and_share_the_mounts,
            self.why_finds_a_stuck_flock, self.journal_and_metrics_tell_of_the_volume,
            self.upgrade_under_load_disturbs_nothing, self.killed_node_is_fenced,
            self.fstab_is_mounted_at_boot, self.poweroff_unmounts_first,
            self.removing_the_module_brings_dlm_back, self.last_nodes_shut_down_together)

    def gfs2_would_load_on_the_module(self) -> None:
        self.assertEqual(loaded_modules(self.node1), {"gfs2", "lock_etcd"})
        needs = self.node1.run(GFS2_NEEDS)
        initramfs = self.node1.run("lsinitramfs /boot/initrd.img-$(uname -r)")
        for listing in (needs, initramfs):
            self.assertIn("updates/dkms/lock_etcd.ko", listing)
            self.assertNotIn("/dlm.ko", listing)
        self.assertIn("modprobe.d/etlm.conf", initramfs)

    def manuals_and_completion_are_there(self) -> None:
        self.assertIn("etlm fence confirm", self.node1.run("zcat /usr/share/man/man8/etlm.8.gz"))
        completed = self.node1.run(
            ". /usr/share/bash-completion/completions/etlm; COMP_WORDS=(etlm -c file fence conf); "
            'COMP_CWORD=4; _etlm etlm; echo "${COMPREPLY[@]}"')
        self.assertEqual(completed, "confirm\n")

    def etcd_speaks_only_tls(self) -> None:
        urls = re.findall(r"\w+://", self.node2.run("grep _URLS= /etc/etlm/etcd.env"))
        self.assertEqual(set(urls), {"https://"})
        self.assert_fails(self.node2, f"curl -ksS --tls-max 1.2 https://{CLUSTER.address(1)}:2479",
                          "bad certificate")

    def units_are_confined_and_share_the_mounts(self) -> None:
        for unit in UNITS:
            process = f"/proc/{unit_property(self.node1, unit, 'MainPID')}"
            self.assertRegex(self.node1.run(f"cat {process}/status"), "NoNewPrivs:\t1\nSeccomp:\t2")
            self.node1.run(f"[ {process}/ns/mnt -ef /proc/1/ns/mnt ]")
        self.assertNotIn("etlm", self.node1.run("systemctl --failed"))

    def why_finds_a_stuck_flock(self) -> None:
        path = f"{SHARED.mount_point}/stuck"
        self.node1.run(f"touch {path}")
        holder = self.node1.start("exec setpriv --reuid nobody --regid nogroup --clear-groups "
                                  f"flock {path} -c 'echo $PPID; echo held; cat'")
        holder.await_line("held")
        pid = holder.stdout.split()[0].decode()
        waiter = self.node2.start(f"flock {path} true")
        try:
            self.assert_stalls(waiter)
            # On a busy host, an answer in time may be incomplete.
            wait_until(lambda: f"node1: flock[{pid}] holds EX"
                       in self.node2.attempt(f"etlm why {path}").stdout, "why to name the holder")
        finally:
            holder.succeed()
            waiter.succeed()

    def journal_and_metrics_tell_of_the_volume(self) -> None:
        entries = self.node1.run(f"journalctl -u etlmd -o json ETLM_VOLUME={SHARED.name}")
        slot = Etlm.status(self.node1)["daemon"]["volumes"][0]["slot"]
        self.assertIn(str(slot),
                      [json.loads(line).get("ETLM_SLOT") for line in entries.splitlines()])
        self.assertRegex(self.node1.run("curl -fsS http://127.0.0.1:9479/metrics"),
                         rf'etlm_\w+\{{volume="{SHARED.name}"')

    def upgrade_under_load_disturbs_nothing(self) -> None:
        package = build_newer_package(self.folder)
        ledger = Ledger(self.node1)
        ledger.start(self.nodes)
        for node in self.nodes:
            daemon, etcd = (unit_property(node, unit, "MainPID") for unit in UNITS)
            upload(node, package, "/root/newer.deb")
            node.run("dpkg --install /root/newer.deb", timeout_s=240)
            self.assertNotIn(unit_property(node, "etlmd", "MainPID"), (daemon, "0"))
            self.assertEqual(unit_property(node, "etlm-etcd", "MainPID"), etcd)
            ledger.await_progress()
        ledger.stop()
        self.assertGreater(ledger.verify(self.node3), 0)
        for node in self.nodes:
            wait_until(lambda: "back on a short lease" in console(node), f"{node.name} to settle")
            restart = console(node).partition("Stopping etlmd")[2].partition("back on a short")[0]
            self.assertNotIn("lease lost", restart)

    @staticmethod
    def add_to_fstab(node: Node) -> None:
        node.run(f"echo UUID=$(blkid -p -s UUID -o value {SHARED.device}) {SHARED.mount_point} "
                 "gfs2 noatime,_netdev 0 0 >>/etc/fstab && sync /etc/fstab")

    def killed_node_is_fenced(self) -> None:
        self.add_to_fstab(self.node3)
        self.survive_death_of_node3()
        self.assertEqual(self.take_fenced(), ["node3"])

    def fstab_is_mounted_at_boot(self) -> None:
        self.node3.power_on(self.lab.settings)
        self.lab.stack.install(self.node3, self.nodes, self.fence)
        self.node3.run(f"findmnt {SHARED.mount_point}")
        self.assert_in_order(self.node3.run("journalctl -b -o cat _PID=1"),
                             "Started etlm-etcd.service", "Started etlmd.service",
                             "Mounting mnt-shared.mount")
        self.node3.run("systemctl restart etlmd")
        self.assertEqual(self.node3.run("journalctl -b -o cat _PID=1").count("mnt-shared.mount"), 2)
        self.node3.run(f"touch {SHARED.mount_point}/after-restart")

    def poweroff_unmounts_first(self) -> None:
        """One volume is in fstab, and the other is mounted by hand."""
        node = self.node2
        cluster = Etlm.status(node)["daemon"]["cluster"]
        node.run(f"mkfs.gfs2 -O -t {cluster}:{SPARE.name} {SPARE.device}")
        SPARE.mount(node)
        SHARED.unmount(node)
        self.add_to_fstab(node)
        node.run("udevadm trigger --settle --subsystem-match=block && "
                 "systemctl daemon-reload && systemctl start mnt-shared.mount")
        power_off(node)
        for volume in (SHARED, SPARE):
            self.assert_in_order(console(node), f"Unmounted mnt-{volume.name}.mount",
                                 "Stopping etlmd.service", "Stopped etlmd.service",
                                 "Stopping etlm-etcd.service")
        self.lab.stack.await_absence(node, [self.node1, self.node3])
        SPARE.check()

    def removing_the_module_brings_dlm_back(self) -> None:
        node = self.node3
        node.run("echo update_initramfs=no >/etc/initramfs-tools/update-initramfs.conf")
        self.assert_fails(node, "dpkg --remove etlm-dkms", "a GFS2 volume is mounted")
        node.run("etlm drain")
        node.run("dpkg --remove etlm-dkms", timeout_s=240)
        self.assert_dlm_is_back(node)

    def last_nodes_shut_down_together(self) -> None:
        """node1 is the slower, and needs the etcd member of node3 to unmount."""
        self.node1.run("systemd-run --property After=remote-fs.target "
                       "--property 'ExecStop=sleep 8' sleep infinity")
        on_each([self.node1, self.node3], power_off)
        self.assert_in_order(console(self.node1), "Unmounted mnt-shared.mount",
                             "Stopping etlmd.service")
        SHARED.check_after_crash()


class EtlmfsInFstab(PackagesCase):
    @slow
    def test_unsynced_file_outlasts_a_reboot(self) -> None:
        node, file = self.node3, f"{SPARE.mount_point}/file"
        disk = node.run(f"realpath {SPARE.device}").strip()
        node.run(f"mkfs.etlmfs --force --name {SPARE.name} {disk} && "
                 f"mkdir -p {SPARE.mount_point} && "
                 f"echo {disk} {SPARE.mount_point} etlmfs _netdev 0 0 >>/etc/fstab && "
                 "systemctl daemon-reload && systemctl start mnt-spare.mount")
        node.run(f"echo text >{file}")
        power_off(node)
        self.assert_in_order(console(node), "Unmounted mnt-spare.mount",
                             "Stopping etlm-etcd.service")
        node.power_on(self.lab.settings)
        self.lab.stack.install(node, self.nodes, self.fence)
        self.assertEqual(node.run(f"cat {file}"), "text\n")
        node.run(f"umount {SPARE.mount_point} && fsck.etlmfs --data {disk}")
        self.assertEqual(self.take_fenced(), [])


class WithReservations(PackagesCase):
    fence = "reservation"

    @slow
    def test_from_a_missing_module_to_a_lost_quorum(self) -> None:
        self.take_steps(
            self.missing_module_refuses_the_mount, self.loaded_dlm_refuses_the_mount,
            self.other_link_version_is_refused, self.survive_death_of_node3,
            self.purging_brings_dlm_back, self.shutdown_without_quorum_ends)

    def unload(self, node: Node) -> None:
        node.run("! findmnt -t gfs2 || etlm drain")
        node.run("systemctl stop etlmd")
        node.attempt("rmmod gfs2 dlm lock_etcd")
        self.assertEqual(loaded_modules(node), set())

    def missing_module_refuses_the_mount(self) -> None:
        """As on a new kernel that has no headers."""
        node = self.node3
        self.unload(node)
        node.run(f"mv {DKMS_FOLDER} /root && depmod")
        self.assertIn("/dlm.ko", node.run(GFS2_NEEDS))
        self.assert_fails(node, "systemctl start etlmd", "dependency")
        self.assert_fails(node, SHARED.mount_command(), "unknown filesystem type")
        self.assert_fails(node, "modprobe dlm")
        self.assertEqual(loaded_modules(node), set())
        self.assertIn("lock_etcd: cannot be loaded", node.run("dmesg"))
        node.run("modprobe --ignore-install dlm")
        self.assert_fails(node, "modprobe gfs2")
        node.write_file("/run/depmod.d/other.conf", "search extra updates built-in\n")
        node.run(f"cp -r /root/dkms /lib/modules/$(uname -r)/extra && mv /root/dkms {DKMS_FOLDER} "
                 "&& depmod")
        self.assertIn("updates/dkms/lock_etcd.ko", node.run(GFS2_NEEDS))

    def loaded_dlm_refuses_the_mount(self) -> None:
        node = self.node3
        self.unload(node)
        node.run("modprobe --ignore-install dlm")
        self.assert_fails(node, SHARED.mount_command(), "unknown filesystem type")
        node.run("modprobe libcrc32c && insmod $(modinfo -n gfs2)")
        self.assert_fails(node, SHARED.mount_command())
        self.assertEqual(loaded_modules(node), {"dlm", "gfs2"})
        node.run(f"systemctl start etlmd && {SHARED.mount_command()}")
        self.assertEqual(loaded_modules(node), {"gfs2", "lock_etcd"})

    def other_link_version_is_refused(self) -> None:
        node = self.node3
        upload(node, build_other_module(self.folder, self.lab.settings.kernel), "/root/other.ko")
        self.unload(node)
        node.run("insmod /root/other.ko")
        self.assert_fails(node, "etlmd", f"has link version {OTHER_LINK_VERSION}, and this etlmd")
        self.assertIn(f"this module has {OTHER_LINK_VERSION}", node.run("dmesg"))
        self.assert_fails(node, "dpkg --install /root/etlm_*.deb",
                          f"loaded module has link version {OTHER_LINK_VERSION}")
        self.unload(node)
        node.run(f"systemctl start etlmd && {SHARED.mount_command()}")

    def purging_brings_dlm_back(self) -> None:
        node = self.node2
        node.run("echo update_initramfs=no >/etc/initramfs-tools/update-initramfs.conf")
        self.assert_fails(node, "dpkg --remove etlm", "a GFS2 volume is mounted")
        node.run("etlm drain")
        self.assert_fails(node, "dpkg --remove etlm", 'run "etlm leave" first')
        # node3 is dead, so this leaves node1 without a quorum.
        node.run("systemctl stop etlm-etcd && etlm leave --force --timeout 5s")
        node.run("echo secret >/etc/etlm/operators.key")
        node.run("dpkg --purge etlm etlm-dkms", timeout_s=240)
        self.assert_dlm_is_back(node)
        self.assertEqual(node.run("systemctl --state=running --no-legend list-units 'etlm*'; "
                                  "find /etc /var/lib -path '*etlm*'"),
                         "/etc/etlm\n/etc/etlm/operators.key\n")

    def shutdown_without_quorum_ends(self) -> None:
        self.node1.write_file("/etc/systemd/system.conf.d/short.conf",
                              "[Manager]\nDefaultTimeoutStartSec=5s\nDefaultTimeoutStopSec=5s\n")
        self.node1.run("systemctl daemon-reexec")
        power_off(self.node1)
        self.assertIn("mnt-shared.mount: Unmounting timed out", console(self.node1))
        SHARED.repair()
