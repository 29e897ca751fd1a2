fsck.etlmfs(8) "etlm" "etlm manual"

# NAME

fsck.etlmfs - check and repair an etlmfs volume

# SYNOPSIS

@help fsck.etlmfs

# SEE ALSO

*etlm.conf*(5), *mkfs.etlmfs*(8), *mount.etlmfs*(8)
