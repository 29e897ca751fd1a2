# SPDX-License-Identifier: Apache-2.0
"""Runs short commands on the host."""

import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .errors import LabError

Word = str | Path


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str


def attempt(*words: Word, stdin: str = "", cwd: Path | None = None,
            timeout_s: float = 120) -> Result:
    """Runs a command that may fail."""
    try:
        done = subprocess.run(words, input=stdin, cwd=cwd, timeout=timeout_s,
                              capture_output=True, text=True, errors="replace")
    except (subprocess.TimeoutExpired, OSError) as error:
        raise LabError(f"{shlex.join(map(str, words))}: {error}") from None
    return Result(done.returncode, done.stdout, done.stderr)


def run(*words: Word, stdin: str = "", cwd: Path | None = None, timeout_s: float = 120) -> str:
    """Returns the command's standard output, or raises with all that it printed."""
    result = attempt(*words, stdin=stdin, cwd=cwd, timeout_s=timeout_s)
    if result.status != 0:
        raise LabError(f"{shlex.join(map(str, words))}: status {result.status}\n"
                       f"{result.stdout}{result.stderr}".strip())
    return result.stdout
