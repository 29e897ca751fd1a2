// SPDX-License-Identifier: Apache-2.0
/* Random transactions must do the same on the in-memory etcd as on a real one. */
#include <stdlib.h>
#include <string.h>

#include "support/suite.h"
#include "transport/client.h"

#define SEEDS 4
#define TXNS_PER_SEED 2500
#define MAX_DEPTH 3
#define KEYS 24

enum side { MODEL, REAL, SIDES };

static struct backend *backends[SIDES];
static int64_t leases[SIDES];

/* Lease ids differ, so each side builds its own transaction from a copy of this. */
struct dice {
	unsigned short state[3];
	int64_t revision, lease;
};

static unsigned roll(struct dice *dice, unsigned sides)
{
	return (unsigned)nrand48(dice->state) % sides;
}

static const char *random_key(struct dice *dice)
{
	unsigned number = roll(dice, KEYS);

	return arena_printf(arena, "%c%s", 'a' + number / 2, number % 2 ? "/x" : "");
}

static const char *random_value(struct dice *dice)
{
	return arena_copy(arena, "12", roll(dice, 3));
}

/* One in two is a single key. A range may be empty or run backwards. */
static struct etcd_span random_span(struct dice *dice)
{
	const char *key = random_key(dice);

	switch (roll(dice, 4)) {
	case 0:
		return etcd_prefix(arena, key);
	case 1:
		return (struct etcd_span){ key, random_key(dice) };
	default:
		return etcd_key(key);
	}
}

static void add_random_compare(struct dice *dice, struct etcd_txn *txn)
{
	struct etcd_span span = random_span(dice);
	int64_t revision = dice->revision - roll(dice, 8);

	switch (roll(dice, 4)) {
	case 0:
		etcd_if_unchanged_since(txn, span, revision);
		break;
	case 1:
		etcd_if_written_at(txn, span.key, revision);
		break;
	case 2:
		etcd_if_empty(txn, span);
		break;
	default:
		etcd_if_value_is(txn, span.key, random_value(dice));
	}
}

static struct etcd_txn *random_txn(struct dice *dice, unsigned depth);

static void add_random_op(struct dice *dice, struct etcd_branch *branch, unsigned depth)
{
	struct etcd_span span = random_span(dice);
	unsigned kind = roll(dice, depth < MAX_DEPTH ? 10 : 7);
	struct etcd_op *op;

	if (kind < 3) {
		etcd_get(branch, span)->limit = roll(dice, 4);
	} else if (kind < 6) {
		op = etcd_put(branch, span.key, random_value(dice));
		op->lease = roll(dice, 8) ? 0 : dice->lease;
	} else if (kind < 7) {
		etcd_delete(branch, span);
	} else {
		etcd_nest(branch, random_txn(dice, depth + 1));
	}
}

static struct etcd_txn *random_txn(struct dice *dice, unsigned depth)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	for (unsigned count = roll(dice, 3); count; count--)
		add_random_compare(dice, txn);
	for (unsigned count = roll(dice, 5); count; count--)
		add_random_op(dice, &txn->then, depth);
	for (unsigned count = roll(dice, 4); count; count--)
		add_random_op(dice, &txn->otherwise, depth);
	return txn;
}

/* Now and then the lease is revoked, and a little later there is a new one. */
static struct answer play(enum side side, struct dice *dice)
{
	unsigned event = roll(dice, 100);

	backend = backends[side];
	if (event == 0)
		lease_revoke(leases[side]);
	else if (event < 5)
		leases[side] = lease_grant(600).lease;
	dice->lease = leases[side];
	return txn_run(random_txn(dice, 0));
}

static const char *history(enum side side)
{
	struct watcher *watcher;
	int64_t last;

	backend = backends[side];
	last = txn_run(txn_put("end", "")).revision;
	watcher = watcher_start(everything, 1);
	while (watcher->revision < last && !watcher->status)
		backend->step(backend);
	return watcher->log;
}

START_TEST(model_agrees_with_etcd)
{
	struct dice dice = { .state = { 1, (unsigned short)_i, 2 }, .revision = 1 };
	unsigned refused = 0;

	for (unsigned i = 0; i < TXNS_PER_SEED; i++) {
		struct dice same = dice;
		struct answer model = play(MODEL, &same), real = play(REAL, &dice);

		ck_assert_msg(strcmp(model.text, real.text) == 0 && model.revision == real.revision,
			      "seed %d, transaction %u: the model says %s, etcd %s", _i, i,
			      model.text, real.text);
		refused += real.status != 0;
		if (!real.status)
			dice.revision = real.revision;
	}
	ck_assert_msg(strcmp(history(MODEL), history(REAL)) == 0, "seed %d: histories differ", _i);
	/* The dice must give plenty of both. */
	ck_assert_uint_gt(refused, TXNS_PER_SEED / 10);
	ck_assert_int_gt(dice.revision, TXNS_PER_SEED / 10);
}
END_TEST

static void setup(void)
{
	backends[MODEL] = memory_backend_new();
	backends[REAL] = grpc_backend_new(1, PATIENT_DEADLINE_MS);
	client_setup(backends[REAL]);
	for (enum side side = MODEL; side < SIDES; side++) {
		backend = backends[side];
		leases[side] = lease_grant(600).lease;
	}
}

static void teardown(void)
{
	backends[MODEL]->free(backends[MODEL]);
	backend = backends[REAL];
	client_teardown();
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("transport differential");
	TCase *tcase = tcase_create("random");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_loop_test(tcase, model_agrees_with_etcd, 0, SEEDS);
	suite_add_tcase(suite, tcase);
	return suite;
}
