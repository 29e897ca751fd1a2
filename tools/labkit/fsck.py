# SPDX-License-Identifier: Apache-2.0
"""Tells damage from what any crash leaves behind, in the report of fsck.gfs2 -n.

A file that a node had unlinked but not yet freed when it died stays marked as unlinked until GFS2
next runs short of space there, whatever the lock manager. And GFS2 allocates an inode in one
transaction and writes it in the next, so a death in between leaks the block. fsck counts both kinds
of orphan as errors. If a folder names such a block, fsck says so too, and that is damage.
"""

import re

from .errors import LabError
from .host import Result

_ERRORS_LEFT = 4
_ORPHAN = re.compile(r"bitmap says (?:2 \(other\)|3 \(inode\)) but FSCK saw 0 \(free\)")
# Orphans and their blocks, and the counts that include them. Never a block in use but marked free.
_FROM_ORPHANS = re.compile(r"""
    Block\ .*\ bitmap\ says\ [123]\ \(\w+\)\ but\ FSCK\ saw\ 0\ \(free\)
    | (Bitmap\ at\ block\ .*|Resource\ group\ counts)\ left\ inconsistent
    | Found\ invalid\ inode\ at\ block\ .* | Block\ .*\ was\ 'inode',\ should\ be\ free\.
    | The\ bitmap\ inconsistency\ was\ ignored\.
    | RG\ .*\ (free|Inode)\ count\ inconsistent:.*
    | The\ statfs\ file\ (is\ wrong:|was\ not\ fixed\.)
    | (Current|Calculated)\ statfs\ values: | (blocks|free|dinodes):.*
    | """, re.VERBOSE)


def count_orphans(result: Result) -> int:
    """Raises if fsck found anything else."""
    orphans = len(_ORPHAN.findall(result.stderr))
    if result.status == 0 or (result.status == _ERRORS_LEFT and orphans and all(
            map(_FROM_ORPHANS.fullmatch, result.stderr.splitlines()))):
        return orphans
    raise LabError(f"fsck.gfs2: status {result.status}\n{result.stdout}{result.stderr}")
