// SPDX-License-Identifier: Apache-2.0
/*
 *   1: POSIX  ADVISORY  WRITE 640 fe:00:66349 0 99
 *   1: -> OFDLCK ADVISORY  READ -1 fe:00:66349 50 EOF
 *   lock:	1: FLOCK  ADVISORY  WRITE 702 fe:00:66349 0 EOF
 */
#include "inspect/vfs_locks.h"

#include <limits.h>
#include <sys/sysmacros.h>

#include "base/must.h"
#include "etcd/scan.h"

static void scan_blanks(struct scan *scan)
{
	scan->next += strspn(scan->next, " \t");
}

static unsigned scan_device_part(struct scan *scan)
{
	unsigned part = scan_hex(scan, strcspn(scan->next, ":"));

	scan_expect(scan, ":");
	return part;
}

bool vfs_lock_parse(const char *line, struct vfs_lock *lock)
{
	enum { POSIX, OFD, FLOCK };
	static const char *const kinds[] = { "POSIX", "OFDLCK", "FLOCK" };
	static const char *const modes[ETLM_MODES] = { [ETLM_PR] = "READ", [ETLM_EX] = "WRITE" };
	struct scan scan = { line, line + strcspn(line, "\n"), false };
	unsigned kind, major;
	bool foreign;

	scan_accept(&scan, "lock:\t");
	scan_decimal(&scan, UINT64_MAX);
	scan_expect(&scan, ":");
	scan_blanks(&scan);
	lock->waits = scan_accept(&scan, "-> ");
	kind = scan_choice(&scan, kinds, ARRAY_SIZE(kinds));
	scan_blanks(&scan);
	scan_expect(&scan, "ADVISORY");
	scan_blanks(&scan);
	lock->bytes.mode = scan_choice(&scan, modes, ARRAY_SIZE(modes));
	scan_blanks(&scan);
	foreign = scan_accept(&scan, "-");
	lock->pid = (int)scan_decimal(&scan, INT_MAX);
	scan_blanks(&scan);
	major = scan_device_part(&scan);
	lock->device = makedev(major, scan_device_part(&scan));
	lock->name.number = scan_decimal(&scan, UINT64_MAX);
	scan_blanks(&scan);
	lock->bytes.first = scan_decimal(&scan, ETLM_LAST_BYTE);
	scan_blanks(&scan);
	lock->bytes.last =
		scan_accept(&scan, "EOF") ? ETLM_LAST_BYTE : scan_decimal(&scan, ETLM_LAST_BYTE);

	lock->name.type = kind == FLOCK ? ETLM_FLOCK : ETLM_PLOCK;
	lock->of_file = kind != POSIX;
	if (foreign)
		lock->pid = 0;
	return scan_finished(&scan) && etlm_extent_valid(lock->bytes);
}
