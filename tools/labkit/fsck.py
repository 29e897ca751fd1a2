# SPDX-License-Identifier: Apache-2.0
"""Tells damage from what any crash leaves behind, in the report of fsck.gfs2 -n.

A file that a node had unlinked but not yet freed when it died stays marked as unlinked until GFS2
next runs short of space there, whatever the lock manager. And GFS2 allocates an inode in one
transaction and writes it in the next, so a death in between leaks the block. If a deleted file's
inode is still in that block, it looks like a file without a name. fsck counts each kind of orphan
as an error. If a folder names such a block, fsck says so too, and that is damage.

A node that replays a journal also adds the dead node's share to the totals that df shows, without
taking their lock. So those can be off even where there is no orphan.
"""

import re
import time

from .errors import LabError
from .host import Result

_ERRORS_LEFT = 4
# GFS2 looks after 5 s, and again 5 s later if the file is busy then.
_DEFERRED_DELETE_S = 12
_ORPHAN = re.compile(r"bitmap says (?:2 \(other\)|3 \(inode\)) but FSCK saw 0 \(free\)"
                     r"|Found unlinked inode")
_TOTALS = r"""
    The\ statfs\ file\ (is\ wrong:|was\ not\ fixed\.)
    | (Current|Calculated)\ statfs\ values: | (blocks|free|dinodes):.*
    | """
# Orphans and their blocks, and the counts that include them. Never a block in use but marked free.
_FROM_ORPHANS = r"""
    Block\ .*\ bitmap\ says\ [123]\ \(\w+\)\ but\ FSCK\ saw\ 0\ \(free\)
    | (Bitmap\ at\ block\ .*|Resource\ group\ counts)\ left\ inconsistent
    | Found\ invalid\ inode\ at\ block\ .* | Block\ .*\ was\ 'inode',\ should\ be\ free\.
    | Found\ unlinked\ inode\ at\ .* | Unlinked\ inode\ (has\ zero\ size|left\ unlinked)
    | The\ bitmap\ inconsistency\ was\ ignored\.
    | RG\ .*\ (free|Inode)\ count\ inconsistent:.*
    | """ + _TOTALS


def await_deferred_deletes() -> None:
    """A node that gave way to a peer's delete checks on it later, unless it is unmounted first."""
    time.sleep(_DEFERRED_DELETE_S)


def count_orphans(result: Result) -> int:
    """Raises if fsck found anything else."""
    orphans = len(_ORPHAN.findall(result.stderr))
    harmless = re.compile(_FROM_ORPHANS if orphans else _TOTALS, re.VERBOSE)
    if result.status == 0 or (result.status == _ERRORS_LEFT and result.stderr and all(
            map(harmless.fullmatch, result.stderr.splitlines()))):
        return orphans
    raise LabError(f"fsck.gfs2: status {result.status}\n{result.stdout}{result.stderr}")
