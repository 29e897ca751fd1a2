// SPDX-License-Identifier: Apache-2.0
/* How leases are granted, renewed and lost, and what becomes of their keys. */
#include "base/must.h"
#include "transport/client.h"
#include "transport/conformance.h"

#define LONG_TTL_S 600

static struct etcd_txn *txn_put_leased(const char *key, int64_t lease)
{
	struct etcd_txn *txn = txn_put(key, "1");

	txn->then.first->lease = lease;
	return txn;
}

static void note_lease_of_key(void *answer, const struct etcd_reply *reply)
{
	answer_note(answer, reply);
	((struct answer *)answer)->lease = reply->result.results[0].kvs[0].lease;
}

START_TEST(key_names_its_lease)
{
	int64_t lease = lease_grant(LONG_TTL_S).lease;
	struct answer answer = { 0 };

	ck_assert_int_ne(lease, 0);
	ck_assert_int_ne(lease_grant(LONG_TTL_S).lease, lease);
	ck_assert_int_eq(txn_run(txn_put_leased("a", lease)).revision, 2);
	backend->transport->txn(backend->transport, txn_get(everything), note_lease_of_key,
				&answer);
	ck_assert_int_eq(answer_await(&answer).lease, lease);
}
END_TEST

START_TEST(revocation_deletes_the_keys_still_on_the_lease_in_one_revision)
{
	int64_t lease = lease_grant(LONG_TTL_S).lease;

	expect_txn(txn_put_leased("c", lease), "then(.)");
	expect_txn(txn_put_leased("b", lease), "then(.)");
	expect_txn(txn_put_leased("a", lease), "then(.)");
	put("b", "2");
	expect_keys("a=1@4~ b=2@5 c=1@2~");
	ck_assert_int_eq(lease_revoke(lease).status, 0);
	ck_assert_str_eq(watcher_await(watcher_start(everything, 6), 2), "-a@6 -c@6");
	expect_keys("b=2@5");
}
END_TEST

START_TEST(lost_lease_is_reported_by_every_call)
{
	int64_t lost = lease_grant(LONG_TTL_S).lease, kept = lease_grant(LONG_TTL_S).lease;
	struct etcd_txn *txn = txn_put("a", "1");

	ck_assert_int_eq(lease_revoke(lost).status, 0);
	ck_assert_str_eq(lease_revoke(lost).text, "ENOENT");
	ck_assert_str_eq(lease_renew(lost).text, "ENOENT");
	ck_assert_int_eq(lease_renew(kept).ttl_s, LONG_TTL_S);

	/* Only a branch that runs needs its lease, but then nothing at all is written. */
	etcd_nest(&txn->then, txn_put_leased("b", lost));
	expect_txn(txn, "ENOENT");
	ck_assert_int_eq(txn_run(txn_get(everything)).revision, 1);
	etcd_if_value_is(txn->then.last->nested, "b", "never");
	expect_txn(txn, "then(. else())");
}
END_TEST

START_TEST(short_lease_is_raised_to_two_seconds_and_then_expires)
{
	struct answer grant = lease_grant(1);

	ck_assert_int_eq(grant.ttl_s, 2);
	expect_txn(txn_put_leased("a", grant.lease), "then(.)");
	backend->pass_time(backend, 2000);
	ck_assert_str_eq(watcher_await(watcher_start(everything, 3), 1), "-a@3");
	ck_assert_str_eq(lease_renew(grant.lease).text, "ENOENT");
}
END_TEST

START_TEST(renewed_lease_outlives_its_ttl)
{
	int64_t lease = lease_grant(5).lease;

	expect_txn(txn_put_leased("a", lease), "then(.)");
	for (int i = 0; i < 12; i++) {
		backend->pass_time(backend, 500);
		ck_assert_int_eq(lease_renew(lease).ttl_s, 5);
	}
	expect_keys("a=1@2~");
}
END_TEST

START_TEST(renewals_of_several_leases_go_together)
{
	const int64_t leases[] = { lease_grant(100).lease, INT64_MAX, lease_grant(300).lease };

	/* The second round meets the streams that the first has left. */
	for (int round = 0; round < 2; round++) {
		struct answer answers[ARRAY_SIZE(leases)] = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(leases); i++)
			backend->transport->lease_renew(backend->transport, leases[i], answer_note,
							&answers[i]);
		ck_assert_int_eq(answer_await(&answers[2]).ttl_s, 300);
		ck_assert_str_eq(answer_await(&answers[1]).text, "ENOENT");
		ck_assert_int_eq(answer_await(&answers[0]).ttl_s, 100);
	}
}
END_TEST

void add_lease_cases(TCase *tcase)
{
	tcase_add_test(tcase, key_names_its_lease);
	tcase_add_test(tcase, revocation_deletes_the_keys_still_on_the_lease_in_one_revision);
	tcase_add_test(tcase, lost_lease_is_reported_by_every_call);
	tcase_add_test(tcase, short_lease_is_raised_to_two_seconds_and_then_expires);
	tcase_add_test(tcase, renewed_lease_outlives_its_ttl);
	tcase_add_test(tcase, renewals_of_several_leases_go_together);
}
