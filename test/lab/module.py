# SPDX-License-Identifier: Apache-2.0
"""Loads, unloads and inspects lock_etcd.ko in a guest."""

import re
from collections import Counter
from pathlib import Path

from labkit.node import Node
from labkit.volume import SHARED

INSTALLED = Path("/usr/local/lib/lock_etcd.ko")


def answers(node: Node, messages: str) -> str:
    """What the module answers to those of link_probe.py."""
    node.write_file("/tmp/probe.py", Path(__file__).with_name("link_probe.py").read_text())
    return " ".join(node.run(f"/usr/bin/python3 -I -S /tmp/probe.py {messages}").split())


def unload(node: Node) -> None:
    """With all that uses it."""
    SHARED.unmount(node)
    node.run("lab-etlmd stop && rmmod gfs2 lock_etcd")


def objects_allocated_through(node: Node, frame: str) -> Counter[str]:
    """Counts the live objects whose allocation's stack matches, by that stack. Needs slab_debug."""
    # The sleep is for those that are freed after a grace period.
    traces = node.run("""echo 3 >/proc/sys/vm/drop_caches; sleep 1
        cat /sys/kernel/debug/slab/{kmalloc-*,radix_tree_node,skbuff_*,file_lock_*}/alloc_traces
        awk '{ print 1, $3; print "" }' /proc/vmallocinfo""")
    objects: Counter[str] = Counter()
    for count, stack in re.findall(r"^ *(\d+) (.*\n(?: {8}.*\n)*)", traces, re.MULTILINE):
        if re.search(frame, stack):
            objects[re.sub(r" (waste|age|pid|cpus)=\S+", "", stack)] += int(count)
    return objects


def orphans(node: Node) -> Counter[str]:
    """Those of code that has been unloaded, and so has lost its name."""
    return objects_allocated_through(node, r"(?<!\S)0xffffffff")
