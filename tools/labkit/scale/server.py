# SPDX-License-Identifier: Apache-2.0
"""One etcd member on loopback, and its own count of what it is asked to do."""

import base64
import http.client
import json
import re
import socket
import subprocess
from contextlib import ExitStack, closing
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from .. import host, paths
from ..errors import LabError
from ..waiting import wait_until

_PROGRAMS = paths.CACHE / "etcd/usr/bin"
# As `etlm found` sets it up.
_COLOCATED = ("--enable-grpc-gateway=false", "--snapshot-count=1000")


@dataclass(frozen=True)
class Traffic:
    commits: float
    requests: float
    renewals: float
    bytes: float
    events: float

    def __sub__(self, earlier: "Traffic") -> "Traffic":
        return Traffic(*(a - b for a, b in zip(astuple(self), astuple(earlier))))

    def __truediv__(self, count: float) -> "Traffic":
        return Traffic(*(value / count for value in astuple(self)))


@dataclass(frozen=True)
class Event:
    key: str
    value: str | None


def _reserve_port(stack: ExitStack) -> str:
    """A bound socket keeps the port from strangers. etcd reuses addresses too, and can listen."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{holder.getsockname()[1]}"


def _text(encoded: str) -> str:
    return base64.b64decode(encoded).decode()


class Server:
    def __init__(self, stack: ExitStack, folder: Path, *options: str) -> None:
        self.endpoint = _reserve_port(stack)
        peer_url = f"http://{_reserve_port(stack)}"
        self._metrics_address = _reserve_port(stack)
        process = stack.enter_context(subprocess.Popen([
            "env", "-i", _PROGRAMS / "etcd", "--data-dir", folder / "etcd", "--logger=zap",
            *_COLOCATED, f"--listen-metrics-urls=http://{self._metrics_address}",
            f"--listen-client-urls=http://{self.endpoint}",
            f"--advertise-client-urls=http://{self.endpoint}",
            f"--listen-peer-urls={peer_url}", f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}", *options,
        ], stderr=stack.enter_context(open(folder / "etcd.log", "wb"))))
        stack.callback(process.kill)
        self.pid = process.pid
        wait_until(lambda: host.attempt(*self._ctl_command("get", "/")).status == 0, "etcd")

    def _ctl_command(self, *words: str) -> list[str]:
        return ["env", "-i", str(_PROGRAMS / "etcdctl"), "--endpoints", self.endpoint,
                "--command-timeout=60s", "--dial-timeout=60s", *words]

    def ctl(self, *words: str) -> str:
        return host.run(*self._ctl_command(*words))

    def get(self, *words: str) -> Any:
        return json.loads(self.ctl("get", "--write-out=json", *words))

    def count(self, prefix: str) -> int:
        return int(self.get("--prefix", "--limit=1", prefix).get("count", 0))

    def _metrics(self) -> str:
        with closing(http.client.HTTPConnection(self._metrics_address, timeout=60)) as connection:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()

    def _sums(self, *patterns: str) -> list[float]:
        text = self._metrics()
        return [sum(map(float, re.findall(rf"^(?:{pattern}) (\S+)$", text, re.MULTILINE)))
                for pattern in patterns]

    def traffic(self) -> Traffic:
        return Traffic(*self._sums(
            "etcd_server_proposals_committed_total",
            r"grpc_server_msg_received_total\{.*\}",
            r'grpc_server_msg_received_total\{grpc_method="LeaseKeepAlive".*\}',
            "etcd_network_client_grpc_(?:received|sent)_bytes_total",
            "etcd_debugging_mvcc_events_total"))

    def revision(self) -> int:
        return int(self._sums("etcd_debugging_mvcc_current_revision")[0])

    def database_bytes(self) -> float:
        return self._sums("etcd_mvcc_db_total_size_in_bytes")[0]

    def history(self, prefix: str, after: int) -> list[Event]:
        """All changes of these keys since that revision, in order."""
        last = f"{prefix}~"
        events: list[Event] = []
        self.ctl("put", last, "")
        with subprocess.Popen(["timeout", "60", *self._ctl_command(
                "watch", "--prefix", prefix, f"--rev={after + 1}", "--write-out=json")],
                stdout=subprocess.PIPE) as watch:
            for line in watch.stdout or ():
                events += (Event(_text(event["kv"]["key"]),
                                 None if event.get("type") else _text(event["kv"].get("value", "")))
                           for event in json.loads(line)["Events"])
                if events and events[-1].key == last:
                    watch.terminate()
                    self.ctl("del", last)
                    return events[:-1]
        raise LabError(f"etcd gave no whole history of {prefix}")
