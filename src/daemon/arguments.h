/* SPDX-License-Identifier: Apache-2.0 */
/* etlmd's command line. */
#ifndef ETLM_DAEMON_ARGUMENTS_H
#define ETLM_DAEMON_ARGUMENTS_H

#include "base/syntax.h"

/* Returns the path of the configuration, or exits. */
const char *arguments_parse(int argc, char **argv);

#endif
