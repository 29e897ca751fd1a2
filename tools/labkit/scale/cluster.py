# SPDX-License-Identifier: Apache-2.0
"""Nodes that have one volume mounted: each a daemon, its keeper, and a process for its kernel."""

import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import LabError
from ..waiting import wait_until
from . import process
from .server import Server

CLUSTER = "/etlm/scale/"
VOLUME = f"{CLUSTER}ls/home/"
_PATIENCE_S = 300
_STILL_S = 0.3


@dataclass(frozen=True)
class Rig:
    programs: Path
    # For a machine that is busy: no call times out, and no lease ends by itself.
    patient: bool


class Node:
    def __init__(self, cluster: "Cluster", name: str) -> None:
        self.name = name
        self._cluster = cluster
        self._stem = cluster.folder / name
        self._keepers: list[int] = []
        self._stem.with_suffix(".conf").write_text(
            f"[cluster]\nname = scale\n[node]\nname = {name}\n"
            f"[etcd]\nendpoints = {cluster.etcd.endpoint}\n"
            + "timeout = 1min\n" * cluster.rig.patient +
            f"[daemon]\nsocket = {self._stem}.control\n[metrics]\nlisten = off\n"
            f"[fence]\nmethods = agent\n[agent]\nprogram = {cluster.folder}/agent\n")
        self._log = cluster.stack.enter_context(open(self._stem.with_suffix(".log"), "ab"))
        self._kernel = cluster.stack.enter_context(subprocess.Popen(
            [cluster.rig.programs / "scale_kernel", f"{self._stem}.kernel", "scale", "home"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log, bufsize=0))
        self.answer()
        self.start_daemon()
        cluster.stack.callback(self.kill)

    def start_daemon(self) -> None:
        rig = self._cluster.rig
        self.daemon = subprocess.Popen(
            [rig.programs / ("patient_etlmd" if rig.patient else "scale_etlmd"),
             "--config", f"{self._stem}.conf"],
            env={"ETLM_SCALE_KERNEL": f"{self._stem}.kernel"}, stderr=self._log)

    def keeper_pids(self) -> list[int]:
        """A patient daemon's keeper ends at once."""
        return [] if self._cluster.rig.patient else process.children(self.daemon.pid)

    def stop_daemon(self, how: signal.Signals) -> None:
        """Its keeper stays."""
        if self.daemon.poll() is None:
            self._keepers += map(os.pidfd_open, self.keeper_pids())
            self.daemon.send_signal(how)
            self.daemon.wait(_PATIENCE_S)

    def kill(self) -> None:
        self.stop_daemon(signal.SIGKILL)
        self._kernel.kill()
        while self._keepers:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._keepers[-1], signal.SIGKILL)
            os.close(self._keepers.pop())

    def tell(self, *words: object) -> None:
        """Starts one of the commands of test/scale/commands.c."""
        assert self._kernel.stdin
        self._kernel.stdin.write(f"{' '.join(map(str, words))}\n".encode())

    def answer(self) -> list[int]:
        assert self._kernel.stdout
        ready, _, _ = select.select([self._kernel.stdout], [], [], _PATIENCE_S)
        line = self._kernel.stdout.readline() if ready else b""
        if not line:
            raise LabError(f"the kernel of {self.name} gave no answer")
        return list(map(int, line.split()))

    def do(self, *words: object) -> list[int]:
        self.tell(*words)
        return self.answer()

    def logged(self, text: str) -> int:
        return self._stem.with_suffix(".log").read_text().count(text)


class Cluster:
    def __init__(self, rig: Rig, stack: ExitStack, folder: Path) -> None:
        self.rig, self.stack, self.folder = rig, stack, folder
        self.nodes: list[Node] = []
        self._started = 0
        self.etcd = Server(stack, folder, *["--unsafe-no-fsync"] * rig.patient)
        self.etcd.ctl("put", f"{CLUSTER}format", f"version=1 uuid={uuid.uuid4()}")
        (folder / "agent").write_text(
            f"#!/bin/sh\ncase $(cat) in action=monitor*) ;; *) : >{folder}/fenced; esac\n")
        (folder / "agent").chmod(0o700)

    def add_node(self) -> Node:
        self._started += 1
        node = Node(self, f"n{self._started:02}")
        wait_until(lambda: node.logged("registered"), f"{node.name} to register")
        node.do("mount")
        self.nodes.append(node)
        return node

    def each_do(self, command: Callable[[int], tuple[object, ...]]) -> list[list[int]]:
        """All at once. The command is made from the node's index."""
        for index, node in enumerate(self.nodes):
            node.tell(*command(index))
        return [node.answer() for node in self.nodes]

    def await_stillness(self, still_s: float = _STILL_S) -> None:
        def is_still() -> bool:
            before = self.etcd.revision()
            time.sleep(still_s)
            return self.etcd.revision() == before

        wait_until(is_still, "the commits to end", _PATIENCE_S)

    def fenced_at(self) -> float:
        """The Unix time of the last fence."""
        return (self.folder / "fenced").stat().st_mtime


@contextmanager
def running_cluster(rig: Rig, node_count: int) -> Iterator[Cluster]:
    folder = Path(tempfile.mkdtemp(prefix="etlm-scale-"))
    try:
        with ExitStack() as stack:
            cluster = Cluster(rig, stack, folder)
            for _ in range(node_count):
                cluster.add_node()
            yield cluster
    except LabError as error:
        raise LabError(f"{error}; the logs are in {folder}") from None
    except KeyboardInterrupt:
        shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
