// SPDX-License-Identifier: Apache-2.0
/*
 * Linux 6.1 and 6.12 write a line for each glock, and below it one for each holder and waiter:
 *
 *   G:  s:EX n:2/1032d f:DyfqLob t:EX d:SH/5204000 a:0 v:0 r:4 m:200 p:1
 *    H: s:EX f:H e:0 p:640 [dd] gfs2_file_buffered_write+0xf0/0x3b0 [gfs2]
 *
 * A process's name may hold a newline, but it is too short to pass for either line.
 */
#include "inspect/glocks.h"

#include <limits.h>
#include <linux/gfs2_ondisk.h>

#include "base/must.h"
#include "etcd/scan.h"

#define FLAG_BYTES 32

/* As GFS2 turns its states into the modes of a lock manager. */
static unsigned scan_state(struct scan *scan, const char *label)
{
	static const char *const states[ETLM_MODES] = {
		[ETLM_NL] = "UN", [ETLM_CW] = "DF", [ETLM_PR] = "SH", [ETLM_EX] = "EX"
	};

	scan_expect(scan, label);
	return scan_choice(scan, states, ARRAY_SIZE(states));
}

void glocks_finish(struct glocks *glocks)
{
	if (glocks->matters)
		pile_add(glocks->pile, &glocks->glock);
	else if (glocks->glock.id.name.type)
		glocks->pile->count = glocks->first;
	glocks->glock.id.name.type = 0;
	glocks->matters = false;
}

static enum role role_of_glock(const char *flags)
{
	if (strchr(flags, 'F'))
		return ROLE_AWAITS_REPLAY;
	return strchr(flags, 'p') ? ROLE_WRITES_BACK : ROLE_CACHES;
}

static void glocks_take_glock(struct glocks *glocks, struct scan *scan)
{
	unsigned mode = scan_state(scan, " s:");
	char flags[FLAG_BYTES];
	struct etlm_name name;
	uint64_t asked_us;
	bool recalled;

	scan_expect(scan, " n:");
	name.type = scan_decimal(scan, UINT_MAX);
	scan_expect(scan, "/");
	name.number = scan_hex(scan, strspn(scan->next, "0123456789abcdef"));
	scan_field(scan, " f:", flags, sizeof(flags));
	scan_state(scan, " t:");
	scan_state(scan, " d:");
	scan_expect(scan, "/");
	asked_us = scan_decimal(scan, UINT64_MAX);
	if (scan->failed)
		return;

	glocks_finish(glocks);
	if (!etlm_type_valid(name.type))
		return;
	recalled = strchr(flags, 'D');
	glocks->first = glocks->pile->count;
	glocks->glock =
		(struct use){ .id = lock_id_make(glocks->volume, name),
			      .role = role_of_glock(flags),
			      .bytes = etlm_whole_file(mode),
			      .asked_ms = recalled ? (int64_t)(asked_us / 1000) : UNKNOWN_MS };
	/* A try leaves an iopen lock or a flock recalled for as long as it is used. */
	glocks->matters =
		(recalled && name.type != ETLM_IOPEN && name.type != ETLM_FLOCK) ||
		(name.type == ETLM_NONDISK && name.number == GFS2_FREEZE_LOCK && mode == ETLM_EX) ||
		pile_is_asked(glocks->pile, &glocks->glock);
}

/* @rest is "[name] function+offset/size [module]". */
static void take_function(struct use *use, const char *rest)
{
	const char *end = strrchr(rest, '+'), *start = end;

	if (!end || strncmp(end, "+0x", 3) != 0 || !strstr(end, "/0x"))
		return;
	while (start > rest && start[-1] != ' ')
		start--;
	/* The compiler's copies of a function end in the likes of ".isra.0". */
	copy_text(use->function, sizeof(use->function), start, strcspn(start, ".+"));
}

static void glocks_take_holder(struct glocks *glocks, struct scan *scan)
{
	struct use use = { .id = glocks->glock.id, .asked_ms = UNKNOWN_MS };
	char flags[FLAG_BYTES], error[FLAG_BYTES];

	use.bytes = etlm_whole_file(scan_state(scan, " s:"));
	scan_field(scan, " f:", flags, sizeof(flags));
	scan_field(scan, " e:", error, sizeof(error));
	scan_expect(scan, " p:");
	use.task.pid = use.task.thread = (int)scan_decimal(scan, INT_MAX);
	if (scan->failed || !use.id.name.type || !strpbrk(flags, "HW"))
		return;
	use.role = strchr(flags, 'H') ? ROLE_HOLDS : ROLE_WAITS;
	take_function(&use, scan->next);
	glocks->matters |= use.role == ROLE_WAITS;
	pile_add(glocks->pile, &use);
}

void glocks_take_line(struct glocks *glocks, const char *line)
{
	struct scan scan = { line, line + strlen(line), false };

	if (scan_accept(&scan, "G: "))
		glocks_take_glock(glocks, &scan);
	else if (scan_accept(&scan, " H:"))
		glocks_take_holder(glocks, &scan);
}
