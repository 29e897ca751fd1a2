# SPDX-License-Identifier: Apache-2.0
"""The lock managers that GFS2 can run on in the lab, and the table of all stacks."""

import json
import re
import threading
from pathlib import Path
from typing import Any

from . import build, paths
from .fuse_stacks import Etlmfs, Gluster, Passthrough
from .network import CLUSTER
from .node import Node
from .settings import Settings
from .slots import await_any_fence
from .stack import FENCE_AGENT, Stack, configure_etlm, introduce_monitors
from .volume import CLUSTER_NAME, SHARED, VOLUMES
from .waiting import wait_until


def replace_dlm(node: Node, module: Path | str) -> None:
    node.write_file("/etc/modprobe.d/lab.conf", f"install dlm insmod {module}\n")


class Gfs2(Stack):
    lock_protocol = "lock_dlm"

    def format(self, mounters: int) -> None:
        for volume in VOLUMES:
            volume.format(mounters, self.lock_protocol)

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        introduce_monitors(node, nodes)
        # In udev's place, acknowledge a withdraw; GFS2 would wait for that for ever.
        node.run("modprobe gfs2 && { busybox uevent /lib/udev/gfs2_withdraw_helper & }")

    def mount(self, node: Node) -> None:
        SHARED.mount(node)

    def tune(self, node: Node, settings: Settings) -> None:
        if settings.spread_folders:
            node.run(f"chattr +T {SHARED.mount_point}")

    def unmount(self, node: Node) -> None:
        SHARED.unmount(node)

    def check(self, nodes: list[Node]) -> str:
        return SHARED.check()


class NoLock(Gfs2):
    """No lock manager, and so one mount."""

    lock_protocol = "lock_nolock"

    def mounters(self, nodes: list[Node]) -> list[Node]:
        return nodes[:1]


class AlwaysGrant(NoLock):
    """The module in test/always_grant. It excludes nobody, so again there is one mount."""

    lock_protocol = "lock_dlm"

    def build(self, kernel: str) -> list[Path]:
        return [*super().build(kernel), build.test_module("always_grant", kernel)]

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        replace_dlm(node, "/usr/local/lib/always_grant.ko")
        super().install(node, nodes, fence)


class Etlm(Gfs2):
    uses_etcd = True
    has_reservations = True

    def build(self, kernel: str) -> list[Path]:
        return [*super().build(kernel), *build.programs("etlmd", "etlm"), build.module(kernel)]

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        replace_dlm(node, "/usr/local/lib/lock_etcd.ko")
        configure_etlm(node, fence)
        super().install(node, nodes, fence)

    def found_cluster(self, node: Node) -> None:
        node.run("etlm init")

    def join(self, node: Node) -> None:
        node.run("lab-etlmd start")
        wait_until(lambda: self.is_registered(node), f"etlmd to register on {node.name}")

    @staticmethod
    def status(node: Node) -> Any:
        """The exit status is no guide: it is 1 while any slot's owner is absent."""
        return json.loads(node.attempt("etlm status --json").stdout or "{}")

    def is_registered(self, node: Node) -> bool:
        return bool((self.status(node).get("daemon") or {}).get("registered"))

    def await_absence(self, node: Node, survivors: list[Node]) -> None:
        await_any_fence(node, survivors)


class LeanEtlm(Etlm):
    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        super().install(node, nodes, fence)
        node.run(r"printf '[etcd]\nlean = yes\n' >>/etc/etlm/etlm.conf")


class Packages(Gfs2):
    """Debian with systemd and the packages, set up as docs/install.md says. etcd is colocated."""

    has_reservations = True
    _INVITATION = "/etc/etlm/invitation"

    def __init__(self) -> None:
        self._joining = threading.Lock()

    def build(self, kernel: str) -> list[Path]:
        build.image(kernel)
        return super().build(kernel)

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        introduce_monitors(node, nodes)
        node.attempt("systemctl is-system-running --wait", timeout_s=240)

    @staticmethod
    def _allow_for_emulation(node: Node) -> None:
        node.write_file("/etc/etlm/etlm.conf", "[etcd]\ntimeout = 10s\n")

    def found_cluster(self, node: Node) -> None:
        settings = Settings.load()
        self._allow_for_emulation(node)
        fencing = f"--fence agent --agent {FENCE_AGENT}" if settings.fence == "agent" else ""
        founded = json.loads(node.run(
            f"etlm found {CLUSTER_NAME} --address {CLUSTER.address(node.number)} {fencing} --json"))
        node.run(f"mkfs.gfs2 -O -t {founded['cluster']}:{SHARED.name} -j {settings.nodes} "
                 f"{SHARED.device}")

    def join(self, node: Node) -> None:
        if node.attempt("test -e /etc/etlm/etlm.conf").status != 0:
            self._allow_for_emulation(node)
            node.write_file("/root/invitation", Node(1).run(f"cat {self._INVITATION}"))
            with self._joining:
                node.run(f"etlm join /root/invitation --address {CLUSTER.address(node.number)}")

    def await_absence(self, node: Node, survivors: list[Node]) -> None:
        def has_left() -> bool:
            status = survivors[0].attempt("etlm status --json --timeout 10s")
            cluster = json.loads(status.stdout)["etcd"]
            return bool(cluster) and all(slot["node"] != node.name for volume in cluster["volumes"]
                                         for slot in volume["slots"])

        # One survivor has no quorum.
        if len(survivors) > 1:
            wait_until(has_left, f"{node.name} to lose its slot", timeout_s=120)


class Dlm(Gfs2):
    def __init__(self, extra_conf: str = "") -> None:
        self._extra_conf = extra_conf

    def install(self, node: Node, nodes: list[Node], fence: str) -> None:
        node.write_file("/etc/corosync/corosync.conf", self._corosync_conf(nodes))
        node.write_file("/etc/dlm/dlm.conf", f"""\
# Fencing at start would kill the nodes that are merely slower to boot.
enable_startup_fencing=0
post_join_delay=0
{self._extra_conf}
fence_all {FENCE_AGENT}
""")
        super().install(node, nodes, fence)

    @staticmethod
    def _corosync_conf(nodes: list[Node]) -> str:
        node_list = "".join(f"""\
    node {{
        name: {node.name}
        nodeid: {node.number}
        ring0_addr: {CLUSTER.address(node.number)}
    }}
""" for node in nodes)
        return f"""\
totem {{
    version: 2
    cluster_name: {CLUSTER_NAME}
}}
system {{
    # On one CPU, real-time threads spin for seconds on each other's locks.
    sched_rr: no
    priority: max
}}
logging {{
    to_syslog: no
    to_logfile: yes
    logfile: /var/log/lab/corosync.log
}}
quorum {{
    provider: corosync_votequorum
    two_node: {int(len(nodes) == 2)}
}}
nodelist {{
{node_list}}}
"""

    def join(self, node: Node) -> None:
        node.run(f"lab-dlm {paths.CACHE / 'dlm'}")
        wait_until(lambda: "quorate 1" in node.attempt("dlm_tool status").stdout,
                   f"dlm_controld to have quorum on {node.name}")

    def await_absence(self, node: Node, survivors: list[Node]) -> None:
        def has_settled(survivor: Node) -> bool:
            status = survivor.run("dlm_tool status")
            return "quorate 0" in status or not re.search(
                f"^(node {node.number} M|fence {node.number}) ", status, re.MULTILINE)

        wait_until(lambda: all(map(has_settled, survivors)), f"{node.name} to be fenced")


STACKS = {"etlm": Etlm(), "etlm-lean": LeanEtlm(), "packages": Packages(), "dlm": Dlm(),
          "dlm-ownership": Dlm("plock_ownership=1"), "grant": AlwaysGrant(), "nolock": NoLock(),
          "etlmfs": Etlmfs(), "gluster": Gluster(), "passthrough": Passthrough()}
