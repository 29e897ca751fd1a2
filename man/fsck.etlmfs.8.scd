fsck.etlmfs(8) "etlm" "etlm manual"

# NAME

fsck.etlmfs - check and repair an etlmfs volume

# SYNOPSIS

@help fsck.etlmfs

# DESCRIPTION

It checks the label against etcd, names against inodes, the counts of links,
the way from each folder to the root, and that each block is within bounds and
has one owner. It changes only keys in etcd, and never writes to the device.

An inode without a name goes to _/lost+found_. Paths are printed with _%xx_ for
a space, a percent sign and any byte that is not printable ASCII.

A mounted volume can be checked with *-n*: each finding is confirmed before it
is printed. A repair stops as soon as a node mounts the volume.

What a node's death leaves behind is no damage. *-p* and *-y* tidy it up without
a word, as a mounted node would.

It holds a summary of every key in memory; _/usr/share/doc/etlm/docs/etlmfs.md_
says how much that is.

With a pass number in _/etc/fstab_, the first node to boot checks the volume and
the others skip it. etcd must be reachable by then.

# SEE ALSO

*fsck*(8), *mkfs.etlmfs*(8), *mount.etlmfs*(8),
_/usr/share/doc/etlm/docs/etlmfs-format.md_
