mkfs.etlmfs(8) "etlm" "etlm manual"

# NAME

mkfs.etlmfs - make an etlmfs volume

# SYNOPSIS

@help mkfs.etlmfs

# DESCRIPTION

The device gets a label in its first MiB and needs at least 16 MiB. All other
metadata goes to the etcd that the configuration names, under _/etlm/VOLUME/_.
A volume is a cluster of its own, so no other volume or GFS2 cluster there may
have its name. The root folder belongs to the caller.

Without *--force*, it refuses a device with a file system, a RAID member, a
partition table or an etlmfs volume. With it, an etlmfs volume's keys are
deleted only if the new volume takes its name: the device may be a copy of a
volume that is still wanted.

Even with *--force*, it refuses a device that is in use on this machine, and a
volume of the configured etcd that a node has mounted or may still write to. It
cannot tell whether another machine uses the device in some other way.

# SEE ALSO

*etlm.conf*(5), *fsck.etlmfs*(8), *mount.etlmfs*(8),
_/usr/share/doc/etlm/docs/etlmfs-format.md_
