mount.etlmfs(8) "etlm" "etlm manual"

# NAME

mount.etlmfs, umount.fuse.etlmfs - mount and unmount an etlmfs volume

# SYNOPSIS

@help mount.etlmfs

# DESCRIPTION

*mount -t etlmfs* runs this program, which leaves a process that serves the mount through FUSE. The device's label
names the volume. The configuration says how to reach etcd, what the node is called and how to fence; its cluster
name and its metrics address are not used. No *etlmd* is needed.

A mount is refused if etcd does not have this very volume, if the device is too small or its format too new, or if
etcd gives no answer for 6 s, or with *\_netdev* for 75 s. It waits while a failed node is being fenced, and for 15 s if another machine was the
last to have the node's name.

One machine can mount a volume several times under different node names, unless its disk has reservations.

In _/etc/fstab_, *\_netdev* makes systemd mount it after the network is up, and unmount it before that goes:

```
/dev/disk/by-id/DISK  /data  etlmfs  _netdev  0  0
```

The process then belongs to the mount's unit. One that is started from a login belongs to that session, and
unmounts when the session's processes are ended; *systemd-mount*(1) avoids that.

# UNMOUNTING

*umount*(8) runs *umount.fuse.etlmfs*, which has all written data published, unmounts, and waits up to 15 s for the
process to give up its locks and space. With *--lazy* or *--force* it does not wait. The process still publishes all
once the last file is closed, and a new mount waits for that.

An unmount needs etcd. Without it, *umount* and the log say after 2 s that it waits. The process fences itself after
twice its lease, 20 s by default, and loses what it has not published. If etcd goes away only after all is published,
the process tries for 10 s more to leave, and otherwise ends and is fenced by its peers.

SIGTERM, SIGINT and SIGHUP publish all and unmount, even while files are open. Calls on those then fail.

*sync*(1) and *syncfs*(2) do not reach a FUSE process. Use *fsync*(2).

# FENCING

When a node's lease ends, a peer fences it by the configuration's methods: reservation, agent or ec2. The last two
stop the whole machine, even if only the process has died. The watchdog is not used.

If no method works, as on a plain file, the peer waits for one more lease, or for two after *etlm fence*, by when the
node has fenced itself. Its *fcntl* and *flock* locks then go. Its free space stays set aside until it mounts again or
*etlm fence confirm* says that it has stopped.

A node renews its lease, and asks etcd each second whether it has been fenced. If it has, or if either gets no answer
for twice the lease, it fences itself: it writes no more, fails every call, and exits with 77.
The dead mount stays, so that programs do not write to the folder beneath it.
Mounting again replaces it, as it does after a crash.

# LOCKS

*fcntl*, OFD and *flock* locks on files hold across nodes. Those on folders hold within one node. Deadlocks are not
detected; a signal ends the wait. *F_GETLK* gives a pid of 0 for a holder on another node.

# APPENDING

A write of up to 1020 KiB to a file that was opened with *O_APPEND* is atomic across nodes. If *fcntl* sets the flag
later, nothing is overwritten, but a peer's bytes may come between the pages of one write. Before Linux 6.6, a file
that is open for appending cannot be mapped with *MAP_SHARED*.

# FILES

_/etc/etlm/etlm.conf_
	The configuration.

_/run/etlm/fs/VOLUME/NODE/_
	The control socket, and the lock by which the next process knows that this one has stopped. Do not remove it
	under a mount.

# SEE ALSO

*etlm.conf*(5), *etlm*(8), *fsck.etlmfs*(8), *mkfs.etlmfs*(8), *mount*(8)
