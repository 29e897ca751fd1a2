# SPDX-License-Identifier: Apache-2.0
"""A shell command that runs in a guest. guest/agent.c is the other end, and has the protocol."""

import contextlib
import select
import socket
import struct
import time
from collections.abc import Callable
from enum import IntEnum

from .errors import LabError
from .host import Result

TIMEOUT_S = 120
_HEADER = struct.Struct(">BH")


class Frame(IntEnum):
    HEARTBEAT = 0
    STDOUT = 1
    STDERR = 2
    EXIT = 3


class Command:
    """Output gathers in `stdout` and `stderr`; `status` is None until the command has ended."""

    def __init__(self, connection: socket.socket, text: str, node_name: str,
                 node_is_running: Callable[[], bool]) -> None:
        self.stdout = bytearray()
        self.stderr = bytearray()
        self.status: int | None = None
        self._label = f"{node_name}: {text}"
        self._connection = connection
        self._node_is_running = node_is_running
        self._received = bytearray()
        connection.settimeout(None)
        self.send(text.encode(errors="surrogateescape") + b"\0")

    def send(self, stdin: bytes) -> None:
        self._connection.sendall(stdin)

    def end_input(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """The guest kills the command if it is still running."""
        self._connection.close()

    def receive(self) -> None:
        """Takes in what arrives within a moment."""
        if not select.select([self._connection], [], [], 0.2)[0]:
            if not self._node_is_running():
                raise self._failure("the node has died")
            return
        try:
            data = self._connection.recv(1 << 20)
        except OSError as error:
            raise self._failure(str(error)) from None
        if not data:
            raise self._failure("the node closed the connection")
        self._received += data
        self._take_frames()

    def _take_frames(self) -> None:
        while len(self._received) >= _HEADER.size:
            kind, length = _HEADER.unpack_from(self._received)
            end = _HEADER.size + length
            if len(self._received) < end:
                return
            payload = self._received[_HEADER.size:end]
            del self._received[:end]
            if kind == Frame.STDOUT:
                self.stdout += payload
            elif kind == Frame.STDERR:
                self.stderr += payload
            elif kind == Frame.EXIT:
                self.status = payload[0]

    def _failure(self, reason: str) -> LabError:
        self.close()
        output = (self.stdout[-2000:] + self.stderr[-2000:]).decode(errors="replace")
        return LabError(f"{self._label}: {reason}\n{output}".strip())

    def _receive_until(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        deadline = time.monotonic() + timeout_s
        while not condition() and self.status is None and time.monotonic() < deadline:
            self.receive()
        return condition()

    def ends_within(self, timeout_s: float) -> bool:
        return self._receive_until(lambda: self.status is not None, timeout_s)

    def await_line(self, line: str, timeout_s: float = TIMEOUT_S) -> None:
        if not self._receive_until(lambda: line.encode() in self.stdout.splitlines(), timeout_s):
            end = f"in {timeout_s:g} s" if self.status is None else f"before status {self.status}"
            raise self._failure(f"no line '{line}' {end}")

    def _is_open(self) -> bool:
        return self.status is None and self._connection.fileno() >= 0

    def catch_up(self) -> None:
        """Takes in what has arrived, without waiting for more."""
        while self._is_open() and select.select([self._connection], [], [], 0)[0]:
            self.receive()

    def check_running(self) -> None:
        self.catch_up()
        if self.status is not None:
            raise self._failure(f"it ended with status {self.status}")

    def await_more_lines(self, count: int) -> None:
        self.catch_up()
        start = len(self.stdout)
        if not self._receive_until(lambda: self.stdout.count(b"\n", start) >= count, TIMEOUT_S):
            raise self._failure(f"no more output within {TIMEOUT_S} s, status {self.status}")

    def finish(self, timeout_s: float = TIMEOUT_S) -> Result:
        """Ends the command's input and waits for its end."""
        self.end_input()
        self.ends_within(timeout_s)
        if self.status is None:
            raise self._failure(f"still running after {timeout_s:g} s")
        self.close()
        return Result(self.status, self.stdout.decode(errors="replace"),
                      self.stderr.decode(errors="replace"))

    def succeed(self, timeout_s: float = TIMEOUT_S) -> str:
        """Like finish, but returns the standard output and raises unless the status is 0."""
        result = self.finish(timeout_s)
        if result.status != 0:
            raise self._failure(f"status {result.status}")
        return result.stdout
