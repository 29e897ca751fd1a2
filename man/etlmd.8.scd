etlmd(8) "etlm" "etlm manual"

# NAME

etlmd - serve a node's GFS2 locks from etcd

# SYNOPSIS

@help etlmd

# UNITS

*etlmd.service*
	Runs the daemon, and restarts it at once. GFS2 volumes are mounted after it
	is ready and unmounted before it stops at shutdown. A restart unmounts
	nothing. Stopping it for over 30 s under a mount gets the node fenced; run
	*etlm drain* first.

*etlm-module.service*
	Loads the module *lock_etcd* in place of the kernel's DLM.

*etlm-etcd.service*
	Runs this node's member of a colocated etcd. Restart one member at a time.

*etlm-lifecycle.service*
	Drains the node when AWS Auto Scaling terminates it.

# FILES

_/etc/etlm/etlm.conf_
	The configuration.

_/run/etlm/_
	The control socket, and notes that the next daemon needs.

_/etc/etlm/etcd.env_, _/etc/etlm/pki/_, _/var/lib/etlm-etcd/_
	A colocated etcd's settings, certificates and data.

# SEE ALSO

*etlm.conf*(5), *gfs2*(5), *etlm*(8), _/usr/share/doc/etlm/docs/install.md_
