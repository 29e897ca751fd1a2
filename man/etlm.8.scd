etlm(8) "etlm" "etlm manual"

# NAME

etlm - set up, inspect and operate the lock manager for GFS2 on etcd

# SYNOPSIS

@help etlm

# COMMANDS

@commands

# ETLMFS

Each etlmfs volume has its own members, fences and history. *status*, *doctor*,
*locks* and *why* include those that are mounted here, and then need no
*etlmd*(8). *--volume* names one, mounted here or not, by its name or its mount
point; the *fence* commands and *node remove* take it too, but for *fence test*.

# FILES

_/etc/etlm/etlm.conf_
	The configuration.

_/usr/share/doc/etlm/docs/_
	The manual. Start with _install.md_.

_/usr/share/etlm/_
	Alert rules, a dashboard and the files for AWS.

# SEE ALSO

*etlm.conf*(5), *gfs2*(5), *etlmd*(8), *mkfs.gfs2*(8), *mount.etlmfs*(8)
