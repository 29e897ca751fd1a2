# SPDX-License-Identifier: Apache-2.0
"""What the lab's programs share: how they end."""

import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from .errors import LabError


def run_program(name: str, main: Callable[[], int]) -> NoReturn:
    # Unwind as for Ctrl-C, so that a lab that is ours to end is ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (LabError, OSError) as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
