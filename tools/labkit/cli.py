# SPDX-License-Identifier: Apache-2.0
"""Runs real kernels, GFS2 or etlmfs, and etcd in emulated machines. See docs/lab.md."""

import argparse
import contextlib
import os
import subprocess
import sys
import threading

from . import etcd
from .chaos import EtlmfsChaos, Gfs2Chaos
from .command import Command
from .errors import LabError
from .lab import Lab, down
from .node import Node
from .settings import FENCES, KERNELS, MAX_NODES, Settings
from .stacks import STACKS

# By the names of their methods.
_NODE_ACTIONS = {
    "kill": "pull a node's plug",
    "pause": "freeze a node",
    "resume": "thaw a node",
    "cut": "drop a node's cluster network",
    "heal": "restore a node's cluster network",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/lab", description=__doc__)
    commands = parser.add_subparsers(dest="action", required=True, metavar="COMMAND")

    def add_for_node(name: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary)
        command.add_argument("node", type=int, metavar="N")
        return command

    up = commands.add_parser("up", help="build, boot and mount /mnt/shared")
    up.add_argument("--nodes", type=int, choices=range(1, MAX_NODES + 1), metavar="N",
                    default=Settings.nodes)
    up.add_argument("--stack", choices=STACKS, default=Settings.stack)
    up.add_argument("--kernel", choices=KERNELS, default=Settings.kernel)
    up.add_argument("--fence", choices=FENCES, default=Settings.fence)
    up.add_argument("--host", action="store_true", help="use containers, and no virtual machine")
    up.add_argument("--etcd-quota", type=int, default=Settings.etcd_quota_mib, metavar="MIB")
    add_for_node("run", "run a root shell command on a node").add_argument("command")
    add_for_node("boot", "start a dead node and mount")
    for name, summary in _NODE_ACTIONS.items():
        add_for_node(name, summary)
    members = commands.add_parser("etcd", help="stop or start one etcd member, or all")
    members.add_argument("change", choices=["stop", "start"])
    members.add_argument("member", type=int, choices=etcd.MEMBERS, nargs="?")
    commands.add_parser("etcdctl", help="run etcdctl against the lab")
    chaos = commands.add_parser("chaos", help="inject random faults under load, then check")
    chaos.add_argument("--faults", type=int, default=50, metavar="N")
    chaos.add_argument("--seed", type=int, default=1, metavar="S")
    chaos.add_argument("--minutes", type=float, default=0, metavar="M",
                       help="go on for at least this long: with faults, or else under full load")
    commands.add_parser("fsck", help="unmount everywhere and check the volume")
    commands.add_parser("down", help="end the lab")
    return parser


def _up(arguments: argparse.Namespace) -> None:
    lab = Lab.up(Settings(arguments.nodes, arguments.stack, arguments.kernel, arguments.fence,
                          arguments.host, etcd_quota_mib=arguments.etcd_quota))
    print("/mnt/shared is mounted on", ", ".join(node.name for node in lab.mounters))


def _feed(command: Command) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, 1 << 16):
            command.send(data)
    command.end_input()


def _run(node: Node, text: str) -> int:
    command = node.start(text)
    threading.Thread(target=_feed, args=[command], daemon=True).start()
    while command.status is None:
        command.receive()
        for received, stream in ((command.stdout, sys.stdout), (command.stderr, sys.stderr)):
            stream.buffer.write(received)
            stream.buffer.flush()
            received.clear()
    return command.status


def _require_etcd() -> None:
    lab = Lab(Settings.load())
    if not lab.stack.uses_etcd:
        raise LabError(f"the {lab.settings.stack} stack has no etcd")


def _chaos(arguments: argparse.Namespace) -> None:
    _require_etcd()
    lab = Lab(Settings.load())
    if arguments.faults > 0 and len(lab.nodes) < 2:
        raise LabError("faults need a survivor; start a lab with two nodes or more")
    chaos = EtlmfsChaos if lab.settings.stack == "etlmfs" else Gfs2Chaos
    chaos(lab, arguments.seed).run(arguments.faults, arguments.minutes)


def main() -> int:
    # argparse would take etcdctl's options for its own.
    if sys.argv[1:2] == ["etcdctl"]:
        _require_etcd()
        return subprocess.call([*etcd.etcdctl_command(), *sys.argv[2:]])

    arguments = _parser().parse_args()
    if arguments.action == "up":
        _up(arguments)
    elif arguments.action == "down":
        down()
    elif arguments.action == "etcd":
        _require_etcd()
        members = [arguments.member] if arguments.member else etcd.MEMBERS
        if arguments.change == "stop":
            etcd.stop(members)
        else:
            etcd.start(members)
    elif arguments.action == "chaos":
        _chaos(arguments)
    elif arguments.action == "fsck":
        print(Lab(Settings.load()).fsck(), end="")
    else:
        lab = Lab(Settings.load())
        node = lab.node(arguments.node)
        if arguments.action == "run":
            return _run(node, arguments.command)
        if arguments.action == "boot":
            lab.boot(node)
        else:
            getattr(node, arguments.action)()
    return 0
