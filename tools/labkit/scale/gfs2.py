# SPDX-License-Identifier: Apache-2.0
"""GFS2's lock types, and where on the disk the nodes work."""

INODE, RGRP, FLOCK = 2, 3, 6

# An inode and one block of data.
SMALL_FILE_BLOCKS = 2
# As in test/scale/commands.c.
RGRP_BLOCKS = 65524
# Each node allocates in resource groups of its own.
NODE_BLOCKS = 10_000 * RGRP_BLOCKS
