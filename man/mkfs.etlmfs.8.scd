mkfs.etlmfs(8) "etlm" "etlm manual"

# NAME

mkfs.etlmfs - make an etlmfs volume

# SYNOPSIS

@help mkfs.etlmfs

# SEE ALSO

*etlm.conf*(5), *fsck.etlmfs*(8), *mount.etlmfs*(8)
