/* SPDX-License-Identifier: Apache-2.0 */
/*
 * When a node counts as lost. No lock's safety rests on these: a lease only starts a fence, and
 * a dead node's locks stay until the fence has proof. They trade failover time for needless fences.
 *
 *   0.0 s      the node's last renewal; it dies up to RENEW_MS later
 *   2.0-2.5 s  etcd, which looks twice a second, ends the lease
 *   + 0.1 s    ABSENCE_MS; a survivor dooms the node and fences it
 */
#ifndef ETLM_CLUSTER_TIMEOUTS_H
#define ETLM_CLUSTER_TIMEOUTS_H

/* The least that etcd grants with its default election timeout. */
#define LEASE_TTL_S 2
#define RENEW_MS 400

/* When etcd drops every lease at once, our own goes within this of a peer's. */
#define ABSENCE_MS 100

/*
 * A node that has itself lost its lease, or gone this long without a renewal, takes etcd for the
 * cause. It then gives all others RETURN_MS to come back, as does a node that has just started.
 */
#define RENEWAL_GAP_MS 1500
#define RETURN_MS 15000

/*
 * A daemon that is told to stop under a mount leaves the membership on a lease of PARTING_TTL_S.
 * The next one stays on it until it has gone SETTLE_MS without a gap in its renewals.
 */
#define PARTING_TTL_S 30
#define SETTLE_MS 10000

/* A mount waits this long for etcd, which outlasts an election or a lease. */
#define ETCD_PATIENCE_MS 6000

#define FENCE_RETRY_MS 2000
#define VOUCH_MS 1000

#endif
