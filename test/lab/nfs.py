# SPDX-License-Identifier: Apache-2.0
"""A node that serves a folder by NFSv3, and mounts it from itself."""

from labkit import paths
from labkit.node import Node

MOUNT_POINT = "/mnt/nfs"
_NFS = paths.CACHE / "nfs"


def serve(node: Node, folder: str) -> None:
    node.run(f"""set -e
        export PATH={_NFS}/sbin:{_NFS}/usr/sbin:$PATH
        export LD_LIBRARY_PATH={_NFS}/lib/x86_64-linux-gnu:{_NFS}/usr/lib/x86_64-linux-gnu
        cp -rn {_NFS}/etc/. /etc
        grep -q ^_rpc: /etc/passwd || echo _rpc:x:990:990::/:/bin/false >>/etc/passwd
        mkdir -p /run/rpcbind /var/lib/nfs/sm /var/lib/nfs/sm.bak {MOUNT_POINT}
        touch /var/lib/nfs/etab /var/lib/nfs/rmtab
        modprobe -a nfsd nfsv3
        mount -t nfsd nfsd /proc/fs/nfsd
        start() {{ setsid "$@" </dev/null &>>/var/log/lab/nfs.log & echo $! >>/run/nfs.pids; }}
        await() {{ timeout 30 sh -c "until rpcinfo -T tcp 127.0.0.1 $1; do sleep 0.2; done"; }}
        start rpcbind -f
        await 100000
        start rpc.statd -F --no-notify
        exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=1 127.0.0.1:{folder}
        start rpc.mountd -F
        await 100024
        await 100005
        rpc.nfsd --no-nfs-version 4 --grace-time 10 2
        mount.nfs 127.0.0.1:{folder} {MOUNT_POINT} -o vers=3,noac,lookupcache=none""")


def stop_serving(node: Node) -> None:
    node.run(f"""set -e
        umount {MOUNT_POINT}
        echo 0 >/proc/fs/nfsd/threads
        kill $(</run/nfs.pids)
        rm /run/nfs.pids /var/lib/nfs/etab
        umount /proc/fs/nfsd""")
