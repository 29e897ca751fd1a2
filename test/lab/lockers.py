# SPDX-License-Identifier: Apache-2.0
"""Processes that lock bytes on order: locker.py, in a guest or on the host."""

import subprocess
from functools import cached_property
from pathlib import Path

from labkit.node import Node

_PROGRAM = Path(__file__).with_name("locker.py")
_IN_GUEST = "/tmp/locker.py"
_PYTHON = ["/usr/bin/python3", "-I", "-S"]


def install_locker(node: Node) -> None:
    node.write_file(_IN_GUEST, _PROGRAM.read_text())


class Locker:
    def __init__(self, node: Node, path: str) -> None:
        self.node = node
        self.orders = 0
        self.command = node.start(f"exec {' '.join(_PYTHON)} {_IN_GUEST} {path}")

    @cached_property
    def pid(self) -> int:
        self.command.await_line("ready")
        return int(self.command.stdout.splitlines()[0])

    def tell(self, order: str) -> None:
        self.orders += 1
        self.command.send(f"#{self.orders} {order}\n".encode())

    def is_idle(self) -> bool:
        return not self.orders or self.command.stdout.endswith(f"#{self.orders}\n".encode())

    def answer(self) -> str:
        self.command.await_line(f"#{self.orders}", timeout_s=60)
        return self.command.stdout.splitlines()[-2].decode()

    def ask(self, order: str) -> str:
        self.tell(order)
        return self.answer()

    def signal(self, name: str) -> None:
        self.node.run(f"kill -{name} {self.pid}")


class HostLocker:
    """One machine's answers are the reference. Give it no order that waits."""

    def __init__(self, path: str) -> None:
        self.process = subprocess.Popen([*_PYTHON, _PROGRAM, path], text=True, bufsize=1,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._read_answer()

    def ask(self, order: str) -> str:
        assert self.process.stdin
        self.process.stdin.write(f"# {order}\n")
        return self._read_answer()

    def _read_answer(self) -> str:
        assert self.process.stdout
        answer = self.process.stdout.readline()
        self.process.stdout.readline()
        return answer.strip()

    def end(self) -> None:
        self.process.communicate(timeout=10)
