# SPDX-License-Identifier: Apache-2.0
"""Where the lab finds and keeps things on the host."""

import os
import re
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / "tools"
BUILD = CHECKOUT / "build"

CACHE = Path(os.environ.get("ETLM_CACHE") or "/var/cache/etlm-lab").absolute()

# Labs of different names can be up at once.
NAME = os.environ.get("LAB_NAME") or "etlm-lab"
# `down` deletes what has that name.
if not re.fullmatch(r"etlm-lab(-\w+)?", NAME):
    sys.exit(f"LAB_NAME is {NAME!r}; it must be etlm-lab or like etlm-lab-mine")

# A mount that exists from `up` to `down`: a tmpfs or, for a lab on the host, FOLDER_ON_DISK.
STATE = Path("/run") / NAME
FOLDER_ON_DISK = Path(os.environ.get("LAB_DISK") or "/var/tmp").absolute() / f"{NAME}.state"
LOGS = STATE / "log"
PIDS = STATE / "pid"
SETTINGS = STATE / "settings.json"
INITRAMFS = STATE / "initramfs"
OWN_DISKS = STATE / "disks"
SHARED_DISK = STATE / "shared.img"
SPARE_DISK = STATE / "spare.img"


def kernel_folder(kernel: str) -> Path:
    return CACHE / f"kernel-{kernel}"


def installed_root(kernel: str) -> Path:
    """A Debian with the packages installed; see tools/build-image."""
    return CACHE / f"installed-{kernel}"
