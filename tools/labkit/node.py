# SPDX-License-Identifier: Apache-2.0
"""One emulated machine."""

import json
import os
import re
import socket
import time
from dataclasses import dataclass
from pathlib import Path

from . import host, network, paths, processes
from .command import TIMEOUT_S, Command
from .errors import LabError
from .host import Result, Word
from .network import CLUSTER, CONTROL
from .settings import Settings
from .waiting import wait_until

AGENT_PORT = 7000
# Under QEMU 7.2's emulation, the cmpxchg16b in the kernel's allocator now and then leaves garbage
# in EFLAGS, and the guest panics.
_CPU_MODEL = "qemu64,-cx16"
_MEMORY_MIB = 1536
_NEEDLESS_UNITS = ("etcd.service", "getty.target", "systemd-binfmt.service",
                   "systemd-logind.service", "timers.target")
_SLAB_DEBUG = "slub_debug=FZP;FZPU,kmalloc-*,radix_tree_node,skbuff_*,file_lock_*"
_BOOT_TIMEOUT_S = 120
_CONNECT_TIMEOUT_S = 30
# The DLM of Linux 6.1 warns when nodes mount at the same moment.
_KERNEL_TROUBLE = re.compile(
    r".*(?:to withdraw|BUG|WARNING(?!.* at fs/dlm/)|Oops|"
    r"fatal:|assertion|blocked for more than).*")


def _clock_rate_arguments() -> list[str]:
    """A guest has the host's TSC, and may measure it several times too slow if the host is busy."""
    # On x86, BogoMIPS are twice the TSC's MHz, whatever the cores' own speed.
    bogomips = re.search(r"^bogomips\s*: (\S+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return [f"tsc_early_khz={round(float(bogomips[1]) * 500)}"] if bogomips else []


@dataclass(frozen=True)
class Node:
    number: int

    @property
    def name(self) -> str:
        return f"node{self.number}"

    @property
    def monitor(self) -> tuple[str, int]:
        """QEMU's monitor listens where the other guests can reach it, to fence this one."""
        return CONTROL.host_address, 4400 + self.number

    def is_running(self) -> bool:
        return processes.is_running(self.name)

    def has_disks(self, settings: Settings) -> bool:
        """Whether QEMU attaches the disks. If not, they come over iSCSI."""
        return settings.fence != "reservation"

    def boots_systemd(self, settings: Settings) -> bool:
        return settings.from_packages

    def power_on(self, settings: Settings) -> None:
        """Returns once the guest takes commands."""
        self._console.parent.mkdir(exist_ok=True)
        self._launch(settings)
        self._start("true", _BOOT_TIMEOUT_S).succeed()

    def _launch(self, settings: Settings) -> None:
        if self.boots_systemd(settings) and not self._own_disk.exists():
            host.run("mkfs.ext4", "-q", self._own_disk, "1G")
        CLUSTER.plug(self.number)
        CONTROL.plug(self.number)
        processes.start(self.name, self._qemu_command(settings), self._console)

    def kill(self) -> None:
        processes.kill(self.name)

    def pause(self) -> None:
        self._tell_monitor("stop")

    def resume(self) -> None:
        self._tell_monitor("cont")

    def cut(self) -> None:
        CLUSTER.unplug(self.number)

    def heal(self) -> None:
        CLUSTER.plug(self.number)

    def delay_cluster_traffic(self, delay_ms: int) -> None:
        """Holds back what the node sends. The guest does it, since the host may lack netem."""
        self.run(f"tc qdisc add dev eth0 root netem delay {delay_ms}ms")

    def start(self, text: str) -> Command:
        """Starts a shell command and leaves its input open."""
        return self._start(text, _CONNECT_TIMEOUT_S)

    def attempt(self, text: str, timeout_s: float = TIMEOUT_S) -> Result:
        """Runs a shell command that may fail."""
        return self.start(text).finish(timeout_s)

    def run(self, text: str, timeout_s: float = TIMEOUT_S) -> str:
        """Runs a shell command that must succeed, and returns its output."""
        return self.start(text).succeed(timeout_s)

    def write_file(self, path: str, content: str) -> None:
        command = self.start(f"mkdir -p {os.path.dirname(path)} && cat >{path}")
        command.send(content.encode())
        command.succeed()

    def kernel_trouble(self) -> list[str]:
        return _KERNEL_TROUBLE.findall(self.run("dmesg"))

    def await_withdraw(self) -> None:
        wait_until(lambda: "about to withdraw" in self.run("dmesg"), f"{self.name} to withdraw")

    @property
    def _console(self) -> Path:
        return paths.LOGS / self.name / "console.log"

    @property
    def _own_disk(self) -> Path:
        return paths.STATE / f"{self.name}.img"

    def _start(self, text: str, timeout_s: float) -> Command:
        connection = self._connect(CONTROL.address(self.number), AGENT_PORT, timeout_s)
        return Command(connection, text, self.name, self.is_running)

    def _connect(self, address: str, port: int, timeout_s: float) -> socket.socket:
        deadline = time.monotonic() + timeout_s
        while self.is_running():
            try:
                return network.connect(address, port, timeout_s=1)
            except OSError as error:
                if time.monotonic() > deadline:
                    raise LabError(f"{self.name} gave no answer in {timeout_s} s: {error}")
                time.sleep(0.1)
        raise LabError(f"{self.name} is not running")

    def _tell_monitor(self, order: str) -> None:
        connection = self._connect(*self.monitor, _CONNECT_TIMEOUT_S)
        connection.settimeout(_CONNECT_TIMEOUT_S)
        with connection, connection.makefile() as lines:
            # The greeting and events come in between.
            replies = (reply for reply in map(json.loads, lines)
                       if "return" in reply or "error" in reply)
            for step in ("qmp_capabilities", order):
                connection.sendall(json.dumps({"execute": step}).encode())
                if "return" not in next(replies, ()):
                    raise LabError(f"{self.name}: QEMU's monitor did not carry out '{step}'")

    def _kernel_arguments(self, settings: Settings) -> str:
        return " ".join([
            "console=ttyS0 loglevel=5 log_buf_len=4M panic=-1 mitigations=off",
            # A busy host makes the guest's clock checks fail for no reason.
            "no_timer_check tsc=reliable", *_clock_rate_arguments(),
            f"lab_node={self.name}",
            f"lab_cluster_address={CLUSTER.address(self.number)}",
            f"lab_control_address={CONTROL.address(self.number)}",
            f"lab_agent_port={AGENT_PORT}",
            f"lab_modules={paths.kernel_folder(settings.kernel) / 'modules'}",
            *self._systemd_arguments(settings),
            *([_SLAB_DEBUG] if settings.slab_debug else []),
        ])

    def _systemd_arguments(self, settings: Settings) -> list[str]:
        if not self.boots_systemd(settings):
            return []
        return [f"lab_disk={'/dev/vdc' if self.has_disks(settings) else '/dev/vda'}",
                "systemd.wants=lab-agent.service net.ifnames=0",
                *(f"systemd.mask={unit}" for unit in _NEEDLESS_UNITS),
                "systemd.show_status=0 systemd.journald.forward_to_console=1"]

    def _qemu_command(self, settings: Settings) -> list[Word]:
        root = Path("/")
        disks = [paths.SHARED_DISK, paths.SPARE_DISK] if self.has_disks(settings) else []
        if self.boots_systemd(settings):
            root = paths.installed_root(settings.kernel)
            disks.append(self._own_disk)
        words: list[Word] = [
            *network.INSIDE, "qemu-system-x86_64", "-name", self.name, "-nodefaults",
            "-accel", settings.accel, "-smp", settings.cpus, "-m", str(_MEMORY_MIB),
            "-cpu", _CPU_MODEL, "-uuid", f"e71a0000-0000-4000-8000-{self.number:012x}",
            "-display", "none", "-serial", "stdio", "-no-reboot",
            "-qmp", "tcp:{}:{},server=on,wait=off".format(*self.monitor),
            "-kernel", paths.kernel_folder(settings.kernel) / "vmlinuz",
            "-initrd", paths.INITRAMFS, "-append", self._kernel_arguments(settings),
            "-device", "virtio-rng-pci",
            "-virtfs", f"local,path={root},mount_tag=host,security_model=none,readonly=on,"
                       "multidevs=remap",
            "-virtfs", f"local,path={paths.LOGS / self.name},mount_tag=logs,security_model=none",
        ]
        for disk in disks:
            words += ["-drive", f"file={disk},format=raw,if=virtio,file.locking=off"]
        for net in (CLUSTER, CONTROL):
            words += [
                "-netdev", f"tap,id={net.bridge},ifname={net.tap(self.number)},"
                           "script=no,downscript=no",
                "-device", f"virtio-net-pci,netdev={net.bridge},mac={net.mac(self.number)},"
                           "romfile=",
            ]
        return words
