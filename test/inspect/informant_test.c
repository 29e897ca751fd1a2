// SPDX-License-Identifier: Apache-2.0
/* The informant's thread against a real etcd. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/must.h"
#include "inspect/informant.h"
#include "inspect/question.h"
#include "support/etcd_cluster.h"
#include "support/suite.h"
#include "tool/client.h"

#define TIMEOUT_MS 60000
#define ASKERS (INFORMANT_BATCH + 2)

static void take_lease(void *lease, const struct etcd_reply *reply)
{
	ck_assert_int_eq(reply->status, 0);
	*(int64_t *)lease = reply->lease;
}

static void ask(struct client *client)
{
	static const struct question question = { .asker = { "n1" }, .budget_ms = 1000 };
	struct etcd_txn *txn = etcd_txn_new(client->arena);
	int64_t lease = 0;

	client->transport->lease_grant(client->transport, 600, take_lease, &lease);
	while (!lease)
		uv_run(&client->loop, UV_RUN_ONCE);
	etcd_put(&txn->then, question_key(client->arena, "c", lease),
		 question_encode(client->arena, &question))
		->lease = lease;
	ck_assert_int_eq(client_txn(client, txn, NULL, NULL), 0);
}

struct answers {
	size_t count, in_first_commit;
};

/* The questions have the revisions from 2 on. */
static void count_answer(void *arg, const struct etcd_kv *kv)
{
	struct answers *answers = arg;

	ck_assert_int_ne(kv->lease, 0);
	ck_assert_str_eq(kv->value, "{\"problem\":\"\",\"uses\":[]}");
	answers->count++;
	answers->in_first_commit += kv->revision == 2 + ASKERS;
}

static struct config configure(struct etcd_cluster *cluster)
{
	return (struct config){ .cluster = "c",
				.node = "n2",
				.endpoints = (char **)etcd_cluster_endpoints(cluster),
				.endpoint_count = 1,
				.timeout_ms = TIMEOUT_MS };
}

START_TEST(crowd_of_askers_is_served_in_batches_with_a_rest_between)
{
	struct etcd_cluster *cluster = etcd_cluster_new(1);
	const struct config config = configure(cluster);
	struct informant *informant;
	struct answers answers;
	struct client client;
	uint64_t began_ns;

	ck_assert_int_eq(client_init(&client, &config, TIMEOUT_MS), 0);
	for (int i = 0; i < ASKERS; i++)
		ask(&client);
	began_ns = uv_hrtime();
	informant = informant_start(&config);
	do {
		usleep(10000);
		answers = (struct answers){ 0 };
		ck_assert_int_eq(
			client_walk(&client, "/etlm/c/inquiry/answer/", count_answer, &answers), 0);
	} while (answers.count < ASKERS);
	ck_assert_int_ge((uv_hrtime() - began_ns) / 1000000, INFORMANT_REST_MS - 10);
	ck_assert_int_eq(answers.in_first_commit, INFORMANT_BATCH);
	informant_stop(informant);
	client_fini(&client);
	etcd_cluster_free(cluster);
}
END_TEST

static void keep_answer(void *answer, const struct etcd_kv *kv)
{
	*(char **)answer = strdup(kv->value);
}

START_TEST(search_that_hangs_is_reported_and_holds_up_no_stop)
{
	struct etcd_cluster *cluster = etcd_cluster_new(1);
	const struct config config = configure(cluster);
	char root[] = P_tmpdir "/etlm-informant-XXXXXX", *answer = NULL;
	const char *parts[] = { "sys", "sys/fs", "sys/fs/gfs2", "sys/fs/gfs2/c:home" };
	const char *silent_file = "sys/fs/gfs2/c:home/id";
	struct informant *informant;
	struct client client;

	ck_assert(mkdtemp(root) && chdir(root) == 0);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		ck_assert_int_eq(mkdir(parts[i], 0700), 0);
	ck_assert_int_eq(mkfifo(silent_file, 0600), 0);
	ck_assert_int_eq(client_init(&client, &config, TIMEOUT_MS), 0);
	ask(&client);
	informant = informant_start_in(&config, root);
	while (!answer) {
		usleep(10000);
		client_walk(&client, "/etlm/c/inquiry/answer/", keep_answer, &answer);
	}
	ck_assert_ptr_nonnull(strstr(answer, "did not end"));
	informant_stop(informant);

	unlink(silent_file);
	for (size_t i = ARRAY_SIZE(parts); i--;)
		rmdir(parts[i]);
	rmdir(root);
	free(answer);
	client_fini(&client);
	etcd_cluster_free(cluster);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("informant");
	TCase *tcase = tcase_create("informant");

	tcase_add_test(tcase, search_that_hangs_is_reported_and_holds_up_no_stop);
	tcase_add_test(tcase, crowd_of_askers_is_served_in_batches_with_a_rest_between);
	suite_add_tcase(suite, tcase);
	return suite;
}
