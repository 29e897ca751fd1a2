# SPDX-License-Identifier: Apache-2.0
"""What /proc says that a process uses."""

import re
import time
from pathlib import Path

MIB = 1 << 20
_CPUCLOCK_SCHED = 2


def memory_bytes(pid: int, field: str) -> int:
    """Takes a field of its status, such as VmRSS."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{field}:\s*(\d+) kB", status, re.MULTILINE)[0]) << 10


def cpu_s(pid: int) -> float:
    """From the process's CPU clock, which unlike its stat file does not count in ticks."""
    return time.clock_gettime(~pid << 3 | _CPUCLOCK_SCHED)


def children(pid: int) -> list[int]:
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
