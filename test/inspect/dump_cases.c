// SPDX-License-Identifier: Apache-2.0
/* What the kernel writes about locks, the choice of what to tell, and its encoding. */
#include <limits.h>
#include <sys/sysmacros.h>

#include "inspect/glocks.h"
#include "inspect/procfs.h"
#include "inspect/rig.h"
#include "inspect/vfs_locks.h"

#define IDLE_GLOCK(name) "G:  s:EX n:" name " f:qob t:EX d:EX/0 a:0 v:0 r:3 m:200 p:1\n"

static struct question question;
static struct evidence evidence;
static struct pile pile = { .question = &question };
static struct glocks glocks = { .pile = &pile, .volume = "home" };

static void ask_about(unsigned type, uint64_t number)
{
	question_add(&question,
		     &(struct interest){ lock_id_make("", (struct etlm_name){ type, number }),
					 etlm_whole_file(ETLM_EX) });
}

static void feed(const char *text)
{
	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		glocks_take_line(&glocks, arena_copy(workspace.arena, text, end + 1 - text));
}

static const char *finish(void)
{
	glocks_finish(&glocks);
	pile_select(&pile, &evidence);
	pile_fini(&pile);
	return rig_list(&evidence);
}

static bool feed_line(void *arg, const char *line)
{
	glocks_take_line(arg, line);
	return true;
}

/* From the lab's test of "etlm why", at the moment when node 1 waits for node 2. */
START_TEST(real_dump_is_read)
{
	static const char *const dumps[][2] = {
		{ "6.12-waiter", "inode/4660 waits PR pid=575 gfs2_atomic_open\n"
				 "inode/4660 caches NL\n"
				 "flock/4658 waits EX __do_sys_flock\n"
				 "flock/4658 caches NL\n" },
		{ "6.12-holder", "inode/4660 holds CW pid=641 vfs_read\n"
				 "inode/4660 caches EX asked=3236\n" },
		{ "6.1-waiter", "inode/4660 waits PR pid=448 gfs2_atomic_open\n"
				"inode/4660 caches NL\n"
				"flock/4658 waits EX __do_sys_flock\n"
				"flock/4658 caches NL\n" },
		{ "6.1-holder", "inode/4660 holds CW pid=453 vfs_read\n"
				"inode/4660 caches CW asked=2012\n" },
	};

	ck_assert_int_eq(
		procfs_each_line(TEXT("%s/%s", DUMPS_PATH, dumps[_i][0]), feed_line, &glocks), 0);
	ck_assert_str_eq(finish(), dumps[_i][1]);
}
END_TEST

START_TEST(only_glocks_that_matter_are_kept)
{
	ask_about(ETLM_INODE, 0x20);
	feed(IDLE_GLOCK("2/10") " H: s:EX f:H e:0 p:7 [a] f+0x1/0x2 [gfs2]\n" IDLE_GLOCK(
		"2/20") " I: n:1/32 t:8 f:0x00 d:0x00000000 s:0 p:0\n"
			"G:  s:SH n:5/30 f:Dqob t:SH d:UN/9000000 a:0 v:0 r:3 m:200 p:0\n"
			"G:  s:EX n:3/40 f:lDpyfob t:UN d:UN/2500000 a:0 v:0 r:3 m:200 p:0\n"
			"G:  s:UN n:2/50 f:lFqb t:SH d:EX/0 a:0 v:0 r:3 m:200 p:0\n"
			" H: s:SH f:AW e:0 p:8 [b] g.isra.0+0x1/0x2 [gfs2]\n"
			"G:  s:EX n:77/60 f:Dq t:EX d:UN/5 a:0 v:0 r:3 m:200 p:0\n"
			" H: s:EX f:W e:0 p:9 [c] h+0x1/0x2 [gfs2]\n" IDLE_GLOCK("1/2"));
	ck_assert_str_eq(finish(), "inode/32 caches EX\n"
				   "nondisk/2 caches EX\n"
				   "inode/80 waits PR pid=8 g\n"
				   "inode/80 awaits-replay NL\n"
				   "rgrp/64 writes-back EX asked=2500\n");
}
END_TEST

START_TEST(name_of_a_process_cannot_forge_a_line)
{
	feed(IDLE_GLOCK("2/10") " H: s:EX f:H e:0 p:7 [\nG:  s:EX n:2/1] f+0x1/0x2 [gfs2]\n"
				" H: s:EX f:W e:0 p:8 [\n H: s:EX f:H e] g+0x1/0x2 [gfs2]\n"
				" H: s:EX f:W e:0 p:9 [] x+\xff\x1b] h+0x1/0x2 [gfs2]\n");
	ck_assert_str_eq(finish(), "inode/16 holds EX pid=7\n"
				   "inode/16 waits EX pid=8\n"
				   "inode/16 waits EX pid=9 h\n"
				   "inode/16 caches EX\n");
}
END_TEST

START_TEST(crowd_is_counted_but_a_link_of_a_chain_stays)
{
	const char *list;

	feed(IDLE_GLOCK("3/10"));
	for (int pid = 1; pid <= 500; pid++)
		feed(TEXT(" H: s:EX f:W e:0 p:%d [a]\n", pid));
	feed("G:  s:EX n:2/20 f:Dq t:EX d:UN/0 a:0\n H: s:EX f:H e:0 p:400 [a]\n");
	list = finish();
	assert_contains(list, "rgrp/16 waits EX pid=7\nrgrp/16 waits EX pid=8 more=391\n"
			      "rgrp/16 waits EX pid=400 more=100\nrgrp/16 caches");
	ck_assert_str_eq(evidence.problem, "");
}
END_TEST

START_TEST(full_answer_keeps_what_was_asked_and_says_so)
{
	ask_about(ETLM_RGRP, 0xfff);
	for (int number = 1; number <= 0xfff; number++)
		feed(TEXT(IDLE_GLOCK("3/%x") " H: s:EX f:W e:0 p:%d [a]\n", number, number));
	ck_assert_int_eq(strncmp(finish(), "rgrp/4095 waits", 15), 0);
	ck_assert_int_eq(evidence.count, EVIDENCE_MAX_USES);
	assert_contains(evidence.problem, "more holders and waiters than fit");
}
END_TEST

START_TEST(lines_of_proc_locks_are_read)
{
	struct vfs_lock lock;

	ck_assert(vfs_lock_parse("12:   -> OFDLCK ADVISORY  READ -1 103:0a:66349 50 EOF\n", &lock));
	ck_assert(lock.waits && lock.of_file && !lock.pid && lock.device == makedev(259, 10));
	ck_assert(lock.name.type == ETLM_PLOCK && lock.name.number == 66349);
	ck_assert(lock.bytes.mode == ETLM_PR && lock.bytes.first == 50 &&
		  lock.bytes.last == ETLM_LAST_BYTE);
	ck_assert(!vfs_lock_parse("1: LEASE  ACTIVE    READ 5 fe:00:7 0 EOF\n", &lock));
	ck_assert(!vfs_lock_parse("1: POSIX  *NOINODE* WRITE 5 <none>:0 0 EOF\n", &lock));
	ck_assert(!vfs_lock_parse("mnt_id:\t32\n", &lock));
}
END_TEST

#define FILL(array, byte) memset(array, byte, sizeof(array) - 1)

START_TEST(largest_evidence_fits_its_limit_and_comes_back_whole)
{
	static struct evidence decoded;
	struct use use = { .id.name = { ETLM_JOURNAL, UINT64_MAX },
			   .role = ROLE_AWAITS_REPLAY,
			   .bytes = { ETLM_LAST_BYTE, ETLM_LAST_BYTE, ETLM_EX },
			   .task = { INT_MAX, INT_MAX, 'D', "", "", UINT_MAX, INT_MAX, INT64_MAX,
				     INT64_MAX },
			   .asked_ms = INT64_MAX,
			   .more = INT_MAX };
	const char *text;

	FILL(use.id.volume, 'v');
	FILL(use.task.name, '"');
	FILL(use.task.asleep_in, '"');
	FILL(use.function, '\\');
	FILL(evidence.problem, '"');
	while (evidence.count < EVIDENCE_MAX_USES)
		evidence.uses[evidence.count++] = use;
	text = evidence_encode(workspace.arena, &evidence);
	ck_assert_int_le(strlen(text), EVIDENCE_MAX_BYTES);
	evidence_decode(&decoded, text, strlen(text));
	ck_assert_int_eq(decoded.count, EVIDENCE_MAX_USES);
	ck_assert(strcmp(evidence_encode(workspace.arena, &decoded), text) == 0);
}
END_TEST

#define ANSWER(lock, mode, role)                                                                   \
	"{\"problem\":\"\",\"uses\":[{\"volume\":\"v\",\"lock\":\"" lock "/0000000000000001\","    \
	"\"mode\":\"" mode "\",\"first\":0,\"last\":0,\"role\":\"" role "\",\"process\":null,"     \
	"\"function\":\"a\\u001b\\n\",\"asked_ms\":null,\"more\":0}]}"

START_TEST(strange_answer_is_refused_or_made_printable)
{
	static const char *const refused[] = { "",
					       "[]",
					       "{\"problem\":\"\",\"uses\":7}",
					       ANSWER("door", "EX", "holds"),
					       ANSWER("inode", "XX", "holds"),
					       ANSWER("inode", "EX", "sings") };
	static const char odd[] = ANSWER("inode", "EX", "holds");

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		evidence_decode(&evidence, refused[i], strlen(refused[i]));
		ck_assert_int_eq(evidence.count, 0);
		ck_assert_str_eq(evidence.problem, "its answer is unreadable");
	}
	evidence_decode(&evidence, odd, strlen(odd));
	ck_assert_str_eq(rig_list(&evidence), "inode/1 holds EX 0-0 a??\n");
}
END_TEST

void add_dump_cases(TCase *tcase)
{
	tcase_add_loop_test(tcase, real_dump_is_read, 0, 4);
	tcase_add_test(tcase, only_glocks_that_matter_are_kept);
	tcase_add_test(tcase, name_of_a_process_cannot_forge_a_line);
	tcase_add_test(tcase, crowd_is_counted_but_a_link_of_a_chain_stays);
	tcase_add_test(tcase, full_answer_keeps_what_was_asked_and_says_so);
	tcase_add_test(tcase, lines_of_proc_locks_are_read);
	tcase_add_test(tcase, largest_evidence_fits_its_limit_and_comes_back_whole);
	tcase_add_test(tcase, strange_answer_is_refused_or_made_printable);
}
