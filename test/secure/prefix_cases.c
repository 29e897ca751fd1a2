// SPDX-License-Identifier: Apache-2.0
#include "secure/fixture.h"

static void connect_under(const char *prefix)
{
	credentials.prefix = prefix;
	connect_to(member_address(0));
}

START_TEST(prefix_is_on_every_key_in_etcd_and_on_none_above_the_transport)
{
	struct etcd_txn *txn = etcd_txn_new(arena), *nested = etcd_txn_new(arena);
	struct watcher *watcher;

	start_etcd(1, NULL);
	put("a", "bare");
	put("/p", "before");
	put("/q", "after");

	connect_under("/p/");
	watcher = watcher_start(everything, 1);
	expect_keys("");
	put("b", "1");
	etcd_if_empty(txn, etcd_prefix(arena, "a"));
	etcd_if_value_is(txn, "b", "1");
	etcd_if_written_at(nested, "b", 5);
	etcd_put(&nested->then, "c", "2");
	etcd_get(&nested->then, everything);
	etcd_nest(&txn->then, nested);
	expect_txn(txn, "then(then(. [b=1@5 c=2@6]))");
	expect_txn(txn_delete((struct etcd_span){ "!", "c" }), "then(.)");
	ck_assert_str_eq(watcher_await(watcher, 3), "b=1@5 c=2@6 -b@7");

	connect_under(NULL);
	expect_keys("/p=before@3 /p/c=2@6 /q=after@4 a=bare@2");
}
END_TEST

void add_prefix_cases(TCase *tcase)
{
	tcase_add_test(tcase, prefix_is_on_every_key_in_etcd_and_on_none_above_the_transport);
}
