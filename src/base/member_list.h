/* SPDX-License-Identifier: Apache-2.0 */
/* Tail queues as sets: an element that starts zeroed knows whether it is in one. */
#ifndef ETLM_BASE_MEMBER_LIST_H
#define ETLM_BASE_MEMBER_LIST_H

#include <stddef.h>
#include <sys/queue.h>

#define LISTED(element, field) ((element)->field.tqe_prev != NULL)

#define ENLIST(head, element, field)                                                               \
	do {                                                                                       \
		if (!LISTED(element, field))                                                       \
			TAILQ_INSERT_TAIL(head, element, field);                                   \
	} while (0)

#define DELIST(head, element, field)                                                               \
	do {                                                                                       \
		if (LISTED(element, field)) {                                                      \
			TAILQ_REMOVE(head, element, field);                                        \
			(element)->field.tqe_prev = NULL;                                          \
		}                                                                                  \
	} while (0)

#endif
