/* SPDX-License-Identifier: Apache-2.0 */
/* A recovery whose fencer is interrupted at each step in turn. The other survivor has to finish it.
 */
#ifndef ETLM_TEST_SIM_INTERRUPTION_H
#define ETLM_TEST_SIM_INTERRUPTION_H

enum interruption {
	FENCER_CRASHES,
	FENCER_RESTARTS_DAEMON,
	FENCER_LAGS, /* and sends what it was about to send only after all is over */
	OPERATOR_CONFIRMS,
	INTERRUPTIONS
};

/* Aborts if an invariant breaks, or the recovery does not end as it should. */
void interruption_run(enum interruption interruption);

#endif
