# SPDX-License-Identifier: Apache-2.0
"""Waits that end."""

import time
from collections.abc import Callable

from .errors import LabError


def wait_until(condition: Callable[[], object], what: str, timeout_s: float = 60) -> None:
    """Polls until the condition is true. `what` completes "waited for"."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"waited {timeout_s:g} s for {what}")
        time.sleep(0.1)
