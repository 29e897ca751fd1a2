/* SPDX-License-Identifier: Apache-2.0 */
/* Who may write a volume's disks. These calls block for as long as a disk does. */
#ifndef ETLM_FENCE_RESERVATION_H
#define ETLM_FENCE_RESERVATION_H

#include <stdatomic.h>

#include "cluster/fence_job.h"
#include "fence/site.h"

/*
 * These three change the notes, so only one may run at a time. Enrolling fails with EOPNOTSUPP if
 * the volume can be written without a registration, and with another error if it must not be.
 */
void reservation_enrol(const struct site *site, struct fence_job *job);
void reservation_retire(const struct site *site, struct fence_job *job);
void reservation_release(const struct site *site, struct fence_job *job);

/* Starts at path @first_path of each disk, modulo the number of its paths. */
void reservation_cut_off(const struct site *site, struct fence_job *job, unsigned first_path,
			 const atomic_bool *given_up);
/* Only reads. */
void reservation_drill(const struct site *site, struct fence_job *job);

#endif
