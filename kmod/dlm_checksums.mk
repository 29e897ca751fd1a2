# SPDX-License-Identifier: GPL-2.0
# gfs2.ko loads only if our exports carry the checksums that dlm.ko's had. Those of dlm_posix_*
# depend on what dlm.ko happened to include, so take them all from the kernel's list. The
# compiler still checks each function against the kernel's declaration.
$(obj)/api.o: genksyms = \
	awk 'FILENAME != "-" && $$3 == "fs/dlm/dlm" { print "\043SYMVER", $$2, $$1 }' \
	$(objtree)/Module.symvers -
