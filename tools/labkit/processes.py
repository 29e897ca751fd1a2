# SPDX-License-Identifier: Apache-2.0
"""The lab's long-running processes on the host, each known by a name and its process id."""

import contextlib
import os
import select
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import paths
from .errors import LabError
from .host import Word

_children: dict[int, "subprocess.Popen[bytes]"] = {}


def _start_time(pid: int) -> str:
    """Tells a process from a later one with the same id."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]


def _live_pid(name: str) -> int | None:
    try:
        pid, start_time = (paths.PIDS / name).read_text().split()
        if _start_time(int(pid)) == start_time and not _ends_within(int(pid), 0):
            return int(pid)
    except (FileNotFoundError, ProcessLookupError):
        pass
    return None


def _ends_within(pid: int, timeout_s: float) -> bool:
    """A pidfd turns readable only when every thread has gone and its files are closed."""
    pidfd = os.pidfd_open(pid)
    try:
        return bool(select.select([pidfd], [], [], timeout_s)[0])
    finally:
        os.close(pidfd)


def start(name: str, words: Sequence[Word], log: Path) -> None:
    """The process outlives the caller."""
    if is_running(name):
        raise LabError(f"{name} is already running")
    with log.open("ab") as output:
        child = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                 cwd="/", start_new_session=True)
    _children[child.pid] = child
    (paths.PIDS / name).write_text(f"{child.pid} {_start_time(child.pid)}")


def is_running(name: str) -> bool:
    return _live_pid(name) is not None


def pid(name: str) -> int:
    if (found := _live_pid(name)) is None:
        raise LabError(f"{name} is not running")
    return found


def running() -> list[str]:
    return [record.name for record in paths.PIDS.glob("*") if is_running(record.name)]


def _children_of(pid: int) -> list[int]:
    children: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                children += map(int, (task / "children").read_text().split())
    return children


def descendants(pid: int) -> Iterator[int]:
    """Parents first, so that one that has been stopped starts no more."""
    for child in _children_of(pid):
        yield child
        yield from descendants(child)


def kill(name: str) -> None:
    """Waits for its child too: a container's first process ends after all its others."""
    pid = _live_pid(name)
    if pid is None:
        return
    with contextlib.suppress(ProcessLookupError):
        family = [pid, *_children_of(pid)]
        os.kill(pid, signal.SIGKILL)
        for member in family:
            if not _ends_within(member, 30):
                raise LabError(f"{name} (process {member}) does not end")
    if pid in _children:
        _children.pop(pid).wait()
