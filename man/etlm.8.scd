etlm(8) "etlm" "etlm manual"

# NAME

etlm - set up, inspect and operate the lock manager for GFS2 on etcd

# SYNOPSIS

@help etlm

# COMMANDS

@commands

# FILES

_/etc/etlm/etlm.conf_
	The configuration.

_/usr/share/doc/etlm/docs/_
	The manual. Start with _install.md_.

_/usr/share/etlm/_
	Alert rules, a dashboard and the files for AWS.

# SEE ALSO

*etlm.conf*(5), *gfs2*(5), *etlmd*(8), *mkfs.gfs2*(8)
