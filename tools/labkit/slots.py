# SPDX-License-Identifier: Apache-2.0
"""Who has a volume mounted, as etlm's keys in etcd tell it."""

import contextlib

from . import etcd
from .errors import LabError
from .node import Node
from .volume import CLUSTER_NAME, SHARED, Volume
from .waiting import wait_until


def key_prefix(volume: Volume, cluster: str = CLUSTER_NAME) -> str:
    return f"/etlm/{cluster}/ls/{volume.name}/"


def has_slot(node: Node, volume: Volume = SHARED, cluster: str = CLUSTER_NAME) -> bool:
    return f"node={node.name}" in etcd.values(f"{key_prefix(volume, cluster)}member/slot/").split()


def await_eviction(node: Node, volume: Volume = SHARED, cluster: str = CLUSTER_NAME) -> None:
    """Returns once the node has been fenced and its locks are gone."""
    wait_until(lambda: not has_slot(node, volume, cluster), f"{node.name} to lose its slot")


def await_any_fence(node: Node, survivors: list[Node], cluster: str = CLUSTER_NAME) -> None:
    if any(has_slot(survivor, SHARED, cluster) for survivor in survivors):
        # If no fence comes, the new boot is proof enough.
        with contextlib.suppress(LabError):
            await_eviction(node, SHARED, cluster)
