// SPDX-License-Identifier: Apache-2.0
/* What outlives its cause: lost data, a cached name, a mapped page, a wait. */
#include "fs_sim/script.h"

START_TEST(file_whose_data_was_lost_replaces_no_other)
{
	script_start(0, 0, 0);
	put_file(a, "file", "good");
	open_file(a, 0, "new", 0);
	write_text(a, 0, 0, "lost");
	MUST(a, .kind = SYS_CLOSE);
	rig->fails_next_flush = true;
	ck_assert_int_eq(SYS(a, SYS_RENAME, .path = "new", .other = "file"), -EIO);
	ck_assert_str_eq(get_file(b, "file"), "good");
}
END_TEST

START_TEST(sync_reports_what_it_has_lost)
{
	script_start(0, 0, 0);
	open_file(a, 0, "file", 0);
	write_text(a, 0, 0, "lost");
	rig->fails_next_flush = true;
	ck_assert_int_eq(SYS(a, .kind = SYS_SYNC), -EIO);
}
END_TEST

START_TEST(truncate_follows_no_name_that_has_moved)
{
	script_start(0, 0, 0);
	put_file(b, "log", "old");
	rig_run(rig, 2000);
	cache_name(a, "log");
	node_hold_up(a, LANE_NEWS, 500);
	MUST(b, SYS_RENAME, .path = "log", .other = "log.1");
	put_file(b, "log", "new");
	MUST(a, SYS_SETATTR, .path = "log", .flags = FS_SET_SIZE);
	ck_assert_str_eq(get_file(c, "log.1"), "old");
	ck_assert_str_eq(get_file(c, "log"), "");
}
END_TEST

START_TEST(link_that_shares_a_commit_with_the_grant_is_counted)
{
	struct call first = { SYS_MAKE, .path = "other", .mode = S_IFIFO };
	struct call stat = { .kind = SYS_STAT };
	struct call link = { SYS_LINK, .path = "file", .other = "folder/link" };

	script_start(_i, 0, 0);
	MUST(a, SYS_MAKE, .path = "folder", .mode = S_IFDIR);
	open_file(a, 0, "file", 0);
	put_file(b, "file", "");
	rig_run(rig, 2000);
	rig_start(a, &first);
	rig_start(a, &stat);
	rig_start(a, &link);
	ck_assert(!rig_await(a, &first) && !rig_await(a, &stat) && !rig_await(a, &link));
	ck_assert_uint_eq(MUST(a, .kind = SYS_STAT)->stat.st_nlink, 2);
}
END_TEST

START_TEST(pages_go_when_the_session_is_in_doubt)
{
	script_start(0, 0, 0);
	put_file(a, "file", "old");
	open_file(a, 0, "file", 0);
	ck_assert_str_eq(read_text(a, 0), "old");
	node_hold_up(a, LANE_DROPS, 3000);
	node_cut_off(a, true);
	rig_run(rig, 2100);
	ck_assert(a->job_count == 1 && a->jobs->job->kind == FS_JOB_DROP_PAGES);
}
END_TEST

static void ignore_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
		       void *arg)
{
	(void)self, (void)txn, (void)done, (void)arg;
}

/* Gives the reply of a renewal, and renews nothing. */
static void feign_renewal(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done,
			  void *arg)
{
	(void)lease;
	self->lease_grant(self, 2, done, arg);
}

/* As etcd 3.4 does while its disk hangs, and the others elect a leader. */
START_TEST(renewals_by_a_deposed_leader_keep_no_lock_trusted)
{
	script_start(0, 0, 0);
	put_file(a, "file", "old");
	open_file(a, 0, "file", 0);
	ck_assert_str_eq(read_text(a, 0), "old");
	rig_run(rig, 1000);
	node_hold_up(a, LANE_DROPS, 4000);
	node_hold_up(a, LANE_NEWS, 4000);
	a->transport->txn = ignore_txn;
	a->transport->lease_renew = feign_renewal;
	rig_run(rig, 3000);
	ck_assert(a->job_count == 1 && a->jobs->job->kind == FS_JOB_DROP_PAGES);
}
END_TEST

START_TEST(waiter_passes_a_wait_whose_end_it_has_missed)
{
	struct call ahead = { SYS_SETATTR, .path = "file", .flags = FS_SET_MODE };
	struct call behind = ahead;
	uint64_t start_ms;

	script_start(0, 0, 0);
	put_file(a, "other", "");
	put_file(c, "another", "");
	put_file(b, "file", "");
	node_hold_up(b, LANE_THREAD, 1000);
	rig_start(c, &ahead);
	rig_run(rig, 100);
	rig_start(a, &behind);
	rig_run(rig, 100);
	node_hold_up(a, LANE_NEWS, 60000);
	node_kill(b);
	node_kill(c);
	start_ms = rig->now_ms;
	ck_assert_int_eq(rig_await(a, &behind), 0);
	ck_assert_uint_lt(rig->now_ms - start_ms, 10000);
}
END_TEST

START_TEST(lock_that_is_going_anyway_goes_at_once_for_a_waiter)
{
	uint64_t locks, start_ms;

	script_start(0, 0, 0);
	put_file(b, "other", "");
	put_file(a, "file", "text");
	locks = status_of(a).locks;
	while (status_of(a).locks == locks)
		rig_run(rig, 1);
	start_ms = rig->now_ms;
	ck_assert_str_eq(get_file(b, "file"), "text");
	ck_assert_uint_lt(rig->now_ms - start_ms, 25);
}
END_TEST

static void ignore_reply(void *arg, const struct etcd_reply *reply)
{
	(void)arg, (void)reply;
}

/* A doomed node is granted leases too. */
START_TEST(new_lease_puts_off_no_self_fence_until_the_member_key_is_on_it)
{
	const struct session *session;
	int64_t lease;
	uint64_t lost_ms;

	script_start(0, 0, 0);
	session = &a->session;
	rig_run(rig, 1100);
	lease = session->lease;
	lost_ms = rig->now_ms;
	rig->meddler->lease_revoke(rig->meddler, lease, ignore_reply, NULL);
	while (!session->lease || session->lease == lease)
		rig_advance(rig, NEVER_MS);
	ck_assert_uint_lt(session->present_ms, lost_ms);
	while (!session->announced)
		rig_advance(rig, NEVER_MS);
	ck_assert_uint_ge(session->present_ms, lost_ms);
}
END_TEST

void add_afterlife_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "afterlife");

	tcase_add_test(tests, file_whose_data_was_lost_replaces_no_other);
	tcase_add_test(tests, new_lease_puts_off_no_self_fence_until_the_member_key_is_on_it);
	tcase_add_test(tests, sync_reports_what_it_has_lost);
	tcase_add_test(tests, truncate_follows_no_name_that_has_moved);
	tcase_add_loop_test(tests, link_that_shares_a_commit_with_the_grant_is_counted, 0, 8);
	tcase_add_test(tests, pages_go_when_the_session_is_in_doubt);
	tcase_add_test(tests, renewals_by_a_deposed_leader_keep_no_lock_trusted);
	tcase_add_test(tests, waiter_passes_a_wait_whose_end_it_has_missed);
	tcase_add_test(tests, lock_that_is_going_anyway_goes_at_once_for_a_waiter);
}
