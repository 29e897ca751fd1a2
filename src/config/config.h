/* SPDX-License-Identifier: Apache-2.0 */
/* The configuration file, which docs/configuration.md describes. */
#ifndef ETLM_CONFIG_CONFIG_H
#define ETLM_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>

#define CONFIG_DEFAULT_PATH "/etc/etlm/etlm.conf"

struct config {
	char cluster[33];
	char node[64];
	char **endpoints; /* "host:port" each */
	size_t endpoint_count;
	unsigned timeout_ms;
	unsigned workers;
	char socket[108];
	bool debug;
};

/*
 * Returns 0, -EINVAL for a mistake in the file, or the error of reading it. On failure @error
 * says where and why, and there is nothing to free. One thread at a time: inih's options are
 * global.
 */
int config_load(struct config *config, const char *path, char *error, size_t error_size);
void config_fini(struct config *config);

#endif
