/* SPDX-License-Identifier: Apache-2.0 */
/* The options that these commands share. */
#ifndef ETLM_CLI_INSPECT_OPTIONS_H
#define ETLM_CLI_INSPECT_OPTIONS_H

#include "cli/domain.h"

/* Leaves time to start and to print, within 2 s. */
#define DEFAULT_PATIENCE_MS 1500

#define VOLUME_OPTION                                                                              \
	{                                                                                          \
		"volume", "VOLUME", "only this volume, by name or mount point"                     \
	}
#define PATIENCE_OPTION                                                                            \
	{                                                                                          \
		"patience", "TIME", "answer after this long at most; default: 1.5s"                \
	}

unsigned option_patience_ms(const struct invocation *invocation);

#endif
