# SPDX-License-Identifier: Apache-2.0
"""Runs short commands on the host."""

import shlex
import subprocess
from pathlib import Path

from .errors import LabError

Word = str | Path


def run(*words: Word, stdin: str = "", cwd: Path | None = None, timeout_s: float = 120) -> str:
    """Returns the command's standard output, or raises with all that it printed."""
    command = shlex.join(map(str, words))
    try:
        done = subprocess.run(words, input=stdin, cwd=cwd, timeout=timeout_s,
                              capture_output=True, text=True, errors="replace")
    except (subprocess.TimeoutExpired, OSError) as error:
        raise LabError(f"{command}: {error}") from None
    if done.returncode != 0:
        raise LabError(f"{command}: status {done.returncode}\n{done.stdout}{done.stderr}".strip())
    return done.stdout
