# SPDX-License-Identifier: Apache-2.0
"""Reads a disk's persistent reservations, by other means than etlm's."""

import re

from labkit.node import Node
from labkit.volume import Volume


def _ask(node: Node, volume: Volume, question: str) -> str:
    # Each change by another node leaves a unit attention, which fails one command.
    return node.run(f"for _ in 1 2 3 4; do sg_persist --no-inquiry {question} {volume.device} "
                    "&& exit; done")


def disk_keys(node: Node, volume: Volume) -> list[str]:
    """One for each registered path."""
    return re.findall(r"^ +(0x\w+)$", _ask(node, volume, "--read-keys"), re.MULTILINE)


def is_reserved(node: Node, volume: Volume) -> bool:
    return "NO reservation held" not in _ask(node, volume, "--read-reservation")
