# SPDX-License-Identifier: Apache-2.0
"""Where the lab finds and keeps things on the host."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / "tools"
BUILD = CHECKOUT / "build"

CACHE = Path(os.environ.get("ETLM_CACHE") or "/var/cache/etlm-lab").absolute()

# A tmpfs that exists from `up` to `down`.
STATE = Path("/run/etlm-lab")
LOGS = STATE / "log"
PIDS = STATE / "pid"
SETTINGS = STATE / "settings.json"
INITRAMFS = STATE / "initramfs"
SHARED_DISK = STATE / "shared.img"
SPARE_DISK = STATE / "spare.img"


def kernel_folder(kernel: str) -> Path:
    return CACHE / f"kernel-{kernel}"


def installed_root(kernel: str) -> Path:
    """A Debian with the packages installed; see tools/build-image."""
    return CACHE / f"installed-{kernel}"
