/* SPDX-License-Identifier: Apache-2.0 */
/* The configuration file, which docs/configuration.md describes. */
#ifndef ETLM_CONFIG_CONFIG_H
#define ETLM_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "config/endpoint.h"
#include "etcd/access.h"

#define CONFIG_DEFAULT_PATH "/etc/etlm/etlm.conf"
#define METRICS_PORT 9479

enum fence_method {
	FENCE_BY_RESERVATION,
	FENCE_BY_AGENT,
	FENCE_BY_EC2,
	FENCE_BY_WATCHDOG,
	FENCE_METHODS,
};

extern const char *const fence_method_names[FENCE_METHODS];

struct fence_limits {
	unsigned timeout_ms; /* for each try */
	unsigned retries;
};

struct agent_config {
	const char *program;
	char plug[64];
	char **options; /* "name=value" each; they may be secrets */
	size_t option_count;
};

struct fence_config {
	enum fence_method methods[FENCE_METHODS]; /* in the order they are tried */
	size_t method_count;
	struct fence_limits limits[FENCE_METHODS];
	unsigned drain_ms; /* the longest that a disk takes to finish a preemption */
	struct agent_config agent;
	struct {
		const char *region, *instance, *endpoint, *metadata_url; /* or NULL */
	} ec2;
	struct {
		const char *device;
		unsigned timeout_s;
		unsigned outage_s; /* how long it is fed without word from etcd */
	} watchdog;
};

struct aws_config {
	bool enabled;
	const char *endpoint; /* of Auto Scaling's API, or NULL */
	const char *hook;     /* or NULL */
	unsigned timeout_ms;  /* for each step of leaving the cluster */
};

struct config {
	char cluster[33];
	char node[64];
	char **endpoints; /* "host:port" each */
	size_t endpoint_count;
	struct etcd_access access;
	bool lean;
	unsigned timeout_ms;
	unsigned quota_mib; /* etcd's --quota-backend-bytes */
	unsigned workers;
	char socket[108];
	bool debug;
	struct fence_config fence;
	struct listen_address metrics;
	struct aws_config aws;
	/* An agent option that looks like a secret, if every user may read the file; or NULL. */
	const char *exposed_option;
	struct arena *texts; /* owns the strings above */
};

/*
 * Returns 0, -EINVAL for a mistake in the file, or the error of reading it. On failure @error
 * says where and why, and there is nothing to free. One thread at a time: inih's options are
 * global. Where the node is named after its EC2 instance, it may wait 1.5 s for the metadata
 * service, and returns -EHOSTUNREACH if that gives no id.
 */
int config_load(struct config *config, const char *path, char *error, size_t error_size);
/*
 * The same for a program that starts with the machine. With AWS enabled it always sets
 * .fence.ec2.instance. It waits up to 30 s more for that, and says so on standard error.
 */
int config_load_for_service(struct config *config, const char *path, char *error,
			    size_t error_size);
void config_fini(struct config *config);

/* Appends a copy of @address, "host:port". False if it is listed already. */
bool config_add_endpoint(struct config *config, const char *address);
/* The path of a file beside the daemon's socket, which lasts until a reboot. */
const char *config_runtime_path(struct arena *arena, const struct config *config, const char *name);
bool config_fences_by(const struct config *config, enum fence_method method);

#endif
