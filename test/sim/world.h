/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A whole cluster in one thread: the real lock tables, nodes and shards of several machines
 * around an etcd in memory. Every hand-over between two threads or processes is a queue here,
 * and the dice decide which queue moves next.
 */
#ifndef ETLM_TEST_SIM_WORLD_H
#define ETLM_TEST_SIM_WORLD_H

#include "lock/host.h"
#include "model/memory_etcd.h"
#include "node/node.h"
#include "sim/client.h"
#include "sim/fifo.h"
#include "sim/locker.h"

#define SIM_CLUSTER "sim"
#define SIM_VOLUMES 2
#define SIM_WORKERS 3
#define SIM_FILES 2

struct sim_worker {
	struct shard_host host;
	struct fifo inputs, outputs;
	uint64_t wake_ms;
};

struct machine {
	struct node_driver driver;
	struct node_options options;
	struct sim_kernel kernel;
	struct sim_space *mounts[SIM_VOLUMES]; /* the latest of each volume */

	/* The daemon, while it runs. */
	struct node *node;
	struct etcd_transport *transport;
	struct sim_worker workers[SIM_WORKERS];
	struct fifo to_daemon, to_kernel, jobs;
	uint64_t wake_ms;
	bool poll_due, cut_off;

	/* The keeper, which renews the lease of a daemon that has died. */
	struct etcd_transport *keeper;
	int64_t lease;
	uint64_t keep_ms, keep_until_ms;
	bool keeping;

	unsigned boots;
	bool cannot_fence;
	bool keeps_key; /* on the disk, after a RETIRE */
	bool down, paused, anonymous;
	bool kernel_deaf;  /* the daemon's messages stay on their way */
	unsigned slowness; /* a machine that lags finds other races */
};

struct sim_volume {
	const char *name;
	struct resource **resources;
	size_t resource_count;
	struct sim_file files[SIM_FILES];
	struct ledger *ledger;
};

struct world {
	struct memory_etcd *etcd;
	uint64_t now_ms;
	struct machine machines[SIM_NODES];
	unsigned machine_count;
	struct sim_volume volumes[SIM_VOLUMES];
	struct inquest *inquest;
	unsigned loss_odds; /* one call, reply or watch event in this many is lost; 0 for none */
	bool leases_last;   /* however long a node takes to renew */
	enum fence_proof fence_by; /* NONE: every fence fails */
	unsigned fence_failure_odds;
	uint64_t watchdog_ms; /* fences fail until the victim has been doomed for this long */
	unsigned fences;      /* that have cut a node off, or found it dead */
	bool refuses_enrolment;
	bool refuses_release;
	bool tampered; /* a test has written to etcd, so its keys are not checked */
};

/* The cluster is initialised and the daemons have been started, but nothing has run. */
struct world *world_new(unsigned machines, unsigned workers);
void world_free(struct world *world);

struct resource *world_resource(struct world *world, unsigned index, struct etlm_name name);
struct sim_space *world_mount(struct world *world, unsigned index, unsigned volume);
/* Releases the lockspace, whatever is held. */
void world_unmount(struct world *world, unsigned machine, unsigned index);

/* The machine's processes are done with the volume: it has gone, or they have. */
void world_forget_lockers(struct world *world, unsigned machine, unsigned index);

/* machine.c */
void world_boot(struct world *world, unsigned index);
void world_crash(struct world *world, unsigned index);
void world_start_daemon(struct world *world, unsigned index);
void world_kill_daemon(struct world *world, unsigned index);
/* The first half of a planned stop. True once the daemon has nothing more to do for it. */
bool world_warn_daemon(struct world *world, unsigned index);
void world_cut_off(struct world *world, unsigned index, bool cut_off);
void machine_keep_lease(struct machine *machine, uint64_t now_ms);

/* fencing.c */
/* Dooms the machine's latest boot, as "etlm fence" does, unless it is doomed already. */
void world_order_fence(struct world *world, unsigned index);
void world_run_job(struct world *world, struct machine *machine, struct fence_job *job);
void world_fail_clients(struct world *world, unsigned machine, unsigned index);

/* Lets one thing happen, and checks the invariants. False if nothing can until time passes. */
bool world_step(struct world *world);
void world_settle(struct world *world);
void world_set_time(struct world *world, uint64_t now_ms);
uint64_t world_next_wake(const struct world *world);
/* Settles again and again until this much time has passed. */
void world_run(struct world *world, uint64_t duration_ms);

size_t world_count_keys(const struct world *world, const char *prefix);
/* How many claims and waits there are on files' bytes. */
size_t world_count_file_keys(const struct world *world);
/* How many holds, waits and claims the machine has. */
size_t world_keys_of(const struct world *world, unsigned machine);

#endif
