// SPDX-License-Identifier: Apache-2.0
/* From a dossier to chains and cycles. */
#include <stdio.h>

#include "cli/fields.h"
#include "cli/inspect/chain.h"
#include "inspect/rig.h"

#define ID(type, number) lock_id_make("home", (struct etlm_name){ ETLM_##type, number })
#define ALL(mode) etlm_whole_file(ETLM_##mode)
#define BYTE(offset) ((struct etlm_extent){ offset, offset, ETLM_EX })
#define LONG_MS 2000

static struct evidence answers[3];
static struct record records[8];
static struct question subject;
/* n3 is silent. */
static struct testimony testimonies[] = { { { "n1" }, &answers[1] },
					  { { "n2" }, &answers[2] },
					  { { "n3" }, NULL } };
static struct dossier dossier = {
	.records = records, .testimonies = testimonies, .testimony_count = 3, .has_etcd = true
};

static struct use *tell(int node, int pid, enum role role, struct lock_id id,
			struct etlm_extent bytes)
{
	struct use *use = &answers[node].uses[answers[node].count++];

	*use = (struct use){ .id = id, .role = role, .bytes = bytes, .asked_ms = UNKNOWN_MS };
	if (pid)
		use->task = (struct task){ pid, pid, 'D', "p", "", 0, 1, 9000, 5000 };
	return use;
}

static void note(int node, enum record_kind kind, struct lock_id id, struct etlm_extent bytes)
{
	struct record *record = &records[dossier.record_count++];

	*record = (struct record){ .id = id, .kind = kind, .bytes = bytes };
	snprintf(record->node.text, sizeof(record->node.text), "n%d", node);
}

static const char *outline_parties(const json_t *parties)
{
	const char *text = "";
	json_t *party;
	size_t i;

	json_array_foreach(parties, i, party)
		text = TEXT("%s %s:%lld%s", text, field_text(party, "node"),
			    field_number(json_object_get(party, "process"), "pid"),
			    *field_text(party, "waits_for") ? ">" : "");
	return text;
}

static const char *whole;

/* "inode 5: n1:10 <- n2:20>" for a waiter, and a holder that waits itself. Sets "whole" too. */
static const char *outline(void)
{
	json_t *report = chain_explain(&dossier, &subject, LONG_MS), *item;
	const char *text = "";
	struct etlm_name name;
	size_t i;

	json_array_foreach(json_object_get(report, "locks"), i, item) {
		ck_assert(lock_name_parse(field_text(item, "lock"), &name));
		text = TEXT("%s%s %llu:%s <-%s\n", text, schema_type_text(name.type), name.number,
			    outline_parties(json_object_get(item, "waiters")),
			    outline_parties(json_object_get(item, "holders")));
	}
	json_array_foreach(json_object_get(report, "cycles"), i, item)
		text = TEXT("%s%s%s\n", text,
			    json_is_true(json_object_get(item, "certain")) ? "deadlock" : "cycle",
			    outline_parties(json_object_get(item, "steps")));
	whole = rig_flatten(report);
	return text;
}

START_TEST(chain_leads_across_nodes_to_the_last_holder)
{
	tell(1, 10, ROLE_WAITS, ID(FLOCK, 9), ALL(EX));
	tell(2, 20, ROLE_HOLDS, ID(FLOCK, 9), ALL(EX));
	tell(2, 20, ROLE_WAITS, ID(INODE, 5), ALL(PR))->task.idle_ms = 8000;
	tell(2, 21, ROLE_HOLDS, ID(INODE, 5), ALL(EX));
	tell(2, 21, ROLE_WAITS, ID(RGRP, 7), ALL(EX))->task.idle_ms = 10;
	note(1, RECORD_WAIT, ID(FLOCK, 9), ALL(EX));
	note(2, RECORD_HOLD, ID(FLOCK, 9), ALL(EX));
	note(3, RECORD_HOLD, ID(RGRP, 7), ALL(EX));
	ck_assert_str_eq(outline(), "flock 9: n1:10 <- n2:20>\n"
				    "inode 5: n2:20 <- n2:21>\n"
				    "rgrp 7: n2:21 <- n3:0\n");
	assert_contains(whole, "'note':'its etlmd does not answer");
}
END_TEST

START_TEST(short_waits_are_left_out_but_not_those_of_unknown_age)
{
	tell(1, 10, ROLE_WAITS, ID(INODE, 1), ALL(EX))->task.idle_ms = LONG_MS - 1;
	note(1, RECORD_WAIT, ID(INODE, 1), ALL(EX));
	tell(1, 11, ROLE_WAITS, ID(FLOCK, 2), ALL(EX))->task.idle_ms = 1;
	tell(2, 0, ROLE_CACHES, ID(FLOCK, 2), ALL(EX))->asked_ms = 60000;
	ck_assert_str_eq(outline(), "");
	assert_contains(whole, "'waiting':false");

	note(3, RECORD_WAIT, ID(INODE, 3), ALL(EX));
	ck_assert_str_eq(outline(), "inode 3: n3:0 <-\n");
}
END_TEST

START_TEST(deadlock_is_named_and_doubted_with_threads)
{
	struct use *wait = tell(1, 10, ROLE_WAITS, ID(FLOCK, 2), ALL(EX));

	tell(1, 10, ROLE_HOLDS, ID(FLOCK, 1), ALL(EX));
	tell(2, 20, ROLE_HOLDS, ID(FLOCK, 2), ALL(EX));
	tell(2, 20, ROLE_WAITS, ID(FLOCK, 1), ALL(EX));
	ck_assert_str_eq(outline(), "flock 1: n2:20 <- n1:10>\n"
				    "flock 2: n1:10 <- n2:20>\n"
				    "deadlock n1:10> n2:20>\n");
	wait->task.threads = 2;
	assert_contains(outline(), "\ncycle n1:10> n2:20>\n");
}
END_TEST

START_TEST(byte_ranges_of_one_file_make_a_cycle_only_if_they_meet)
{
	tell(1, 10, ROLE_HOLDS, ID(PLOCK, 4), BYTE(0));
	tell(1, 10, ROLE_WAITS, ID(PLOCK, 4), ALL(NL));
	note(1, RECORD_WAIT, ID(PLOCK, 4), BYTE(1));
	tell(2, 20, ROLE_HOLDS, ID(PLOCK, 4), BYTE(1));
	tell(2, 22, ROLE_HOLDS, ID(PLOCK, 4), BYTE(2));
	tell(2, 21, ROLE_WAITS, ID(PLOCK, 4), ALL(NL));
	note(2, RECORD_WAIT, ID(PLOCK, 4), BYTE(0));
	ck_assert_str_eq(outline(), "plock 4: n1:10 n2:21 <- n1:10> n2:20\n");
	assert_contains(whole, "{'node':'n1','mode':'EX','bytes':{'first':1,'last':1},'process':{");

	tell(2, 20, ROLE_WAITS, ID(PLOCK, 4), ALL(NL));
	assert_contains(outline(), "\ndeadlock n1:10> n2:20>\n");
}
END_TEST

START_TEST(holder_without_a_process_is_explained)
{
	tell(1, 10, ROLE_WAITS, ID(INODE, 1), ALL(PR));
	ck_assert_str_eq(outline(), "inode 1: n1:10 <-\n");
	assert_contains(whole, "'the request is not in etcd");

	note(1, RECORD_WAIT, ID(INODE, 1), ALL(PR));
	note(3, RECORD_CLAIM, ID(INODE, 1), ALL(PR));
	note(2, RECORD_HOLD, ID(INODE, 1), ALL(EX));
	ck_assert_str_eq(outline(), "inode 1: n1:10 <- n2:0\n");
	assert_contains(whole, "'no process there uses it");

	tell(2, 0, ROLE_WRITES_BACK, ID(INODE, 1), ALL(EX))->asked_ms = 7000;
	ck_assert_str_eq(outline(), "inode 1: n1:10 <- n2:0\n");
	assert_contains(whole, "'asked_ms':7000,'note':'it is writing its changes");
	assert_contains(whole, "'waited_ms':7000");
}
END_TEST

START_TEST(subject_shows_its_holders_and_a_freeze_and_counts_the_rest)
{
	question_add(&subject, &(struct interest){ ID(FLOCK, 1), ALL(EX) });
	question_add(&subject, &(struct interest){ ID(INODE, 1), ALL(EX) });
	tell(2, 20, ROLE_HOLDS, ID(FLOCK, 1), ALL(PR));
	note(2, RECORD_CLAIM, ID(INODE, 1), ALL(EX));
	tell(1, 10, ROLE_WAITS, ID(INODE, 2), ALL(EX));
	ck_assert_str_eq(outline(), "flock 1: <- n2:20\n");
	assert_contains(whole, "'waiting':false");
	assert_contains(whole, "'more_locks':1");

	tell(2, 0, ROLE_HOLDS, ID(NONDISK, 2), ALL(EX));
	ck_assert_str_eq(outline(), "nondisk 2: <- n2:0\nflock 1: <- n2:20\n");
	assert_contains(whole, "'it has frozen the volume");
}
END_TEST

START_TEST(long_chain_is_cut_and_counted)
{
	for (int pid = 1; pid <= CHAIN_MAX_LOCKS + 5; pid++) {
		tell(1, pid, ROLE_WAITS, ID(INODE, pid), ALL(EX));
		tell(1, pid + 1, ROLE_HOLDS, ID(INODE, pid), ALL(EX));
	}
	assert_contains(outline(), "inode 50: n1:50 <- n1:51>\n");
	assert_contains(whole, "'more_locks':5");
}
END_TEST

void add_chain_cases(TCase *tcase)
{
	tcase_add_test(tcase, chain_leads_across_nodes_to_the_last_holder);
	tcase_add_test(tcase, short_waits_are_left_out_but_not_those_of_unknown_age);
	tcase_add_test(tcase, deadlock_is_named_and_doubted_with_threads);
	tcase_add_test(tcase, byte_ranges_of_one_file_make_a_cycle_only_if_they_meet);
	tcase_add_test(tcase, holder_without_a_process_is_explained);
	tcase_add_test(tcase, subject_shows_its_holders_and_a_freeze_and_counts_the_rest);
	tcase_add_test(tcase, long_chain_is_cut_and_counted);
}
