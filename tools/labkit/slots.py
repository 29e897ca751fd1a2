# SPDX-License-Identifier: Apache-2.0
"""Who has a volume mounted, as etlm's keys in etcd tell it."""

from . import etcd
from .node import Node
from .volume import CLUSTER_NAME, SHARED, Volume
from .waiting import wait_until


def key_prefix(volume: Volume) -> str:
    return f"/etlm/{CLUSTER_NAME}/ls/{volume.name}/"


def has_slot(node: Node, volume: Volume = SHARED) -> bool:
    return f"node={node.name}" in etcd.values(f"{key_prefix(volume)}member/slot/").split()


def await_eviction(node: Node, volume: Volume = SHARED) -> None:
    """Returns once the node has been fenced and its locks are gone."""
    wait_until(lambda: not has_slot(node, volume), f"{node.name} to lose its slot")
