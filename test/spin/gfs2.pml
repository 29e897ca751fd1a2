/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One of GFS2's lock names under claims, holds, fencing and recovery.
 *
 * A node may do whatever its rules allow, at any time or never. That covers pauses, every order
 * of the queue, every timer and the requests for the other names of the range. A shard has one
 * batch in flight, so planning, committing and taking the reply are one step, planned from views
 * that may be old.
 *
 * A view stands for the revision that it was read at. A put voids it, since the comparison with
 * that revision would fail; a deletion does not. The waits have no view: each that a step answers
 * is compared with its exact revision.
 */
#include "modes.pml"

#define NO_WAIT 0
#define QUEUED 1
#define GRANTED 2

/* The stages of src/node/recovery.c. */
#define MEMBER 0
#define DOOMED 1
#define CUT_OFF 2
#define BARRIER 3
#define PURGING 4
#define EVICTED 5

typedef Node {
	/* The kernel. It may use any mode up to .claim without a word. */
	unsigned claim : 2, held : 2, wanted : 2;
	bool shut_out; /* by the disk, or switched off */
	unsigned heard : NODES; /* of these evictions */

	/* The shard. */
	unsigned published : 2;
	bool waiting, unsure;
	bool knows_claims;
	byte claims_seen; /* two bits for each node */
	unsigned survey : 2 /* the highest hold; EX, which allows no claim, once it is void */
}

typedef Keys {
	unsigned claim : 2;
	unsigned hold : 3; /* a key for each mode */
	unsigned wait : 2, wait_wanted : 2, wait_held : 2;
	unsigned stage : 3;
	unsigned listed : 3 /* the holds that the purge has read; a peer could add one */
}

Node node[NODES];
Keys etcd[NODES];
byte evicted, barriers, members = NODES;

/* The choices of the step under way. */
byte grantees, choice;
bool lowers, cancels;

hidden byte mode, highest;

#define USES(n) MAX(node[n].claim, node[n].held)
#define HOLD(n) (etcd[n].hold & BIT(EX) -> EX : etcd[n].hold >> 1)
#define SEEN(n) (me.claims_seen >> 2 * (n) & 3)
#define WANTS(n) ((n) == _pid -> (me.wanted) : etcd[n].wait_wanted)
#define IS_GRANTEE(n) (grantees & BIT(n))
/* guard_compare() */
#define GUARD (etcd[_pid].stage == MEMBER)
/* batch_encode() */
#ifdef BARRIER_NOT_COMPARED
#define MAY_COMMIT (GUARD && me.heard == evicted)
#elif defined(EPOCH_NOT_COMPARED)
#define MAY_COMMIT (GUARD && !barriers)
#else
#define MAY_COMMIT (GUARD && me.heard == evicted && !barriers)
#endif

/* A dead node's locks protect what its journal holds, until the kernel knows to replay that. */
#define MAY_IGNORE(a, b) (node[b].shut_out && (node[a].shut_out || node[a].heard & BIT(b)))

inline check() {
	EACH(i) {
		assert(etcd[i].stage != EVICTED || !(etcd[i].claim | etcd[i].hold | etcd[i].wait));
		EACH(j) {
			assert(i == j || !CONFLICT(USES(i), USES(j)) ||
			       MAY_IGNORE(i, j) || MAY_IGNORE(j, i))
		}
	}
	skip /* a loop may not end a d_step */
}

inline put_claim(new) {
	etcd[_pid].claim = new;
#ifndef CLAIMS_NOT_COMPARED
	EACH(j) {
		if
		:: new -> node[j].knows_claims = false; node[j].claims_seen = 0
		:: else
		fi
	}
#endif
}

inline move_hold(owner, before, after) {
	etcd[owner].hold = (etcd[owner].hold & ~BIT(before) | BIT(after)) & ~BIT(NL);
#ifndef SURVEY_NOT_COMPARED
	EACH(j) {
		node[j].survey = (after != NL && after != before -> EX : node[j].survey)
	}
#endif
}

inline put_wait(owner, state, wanted_mode, held_mode) {
	etcd[owner].wait = state;
	etcd[owner].wait_wanted = wanted_mode;
	etcd[owner].wait_held = held_mode
}

inline read_claims() {
	me.knows_claims = true;
	me.claims_seen = 0;
	EACH(i) {
		me.claims_seen = me.claims_seen | etcd[i].claim << 2 * i
	}
}

/* react_to_request() */
inline grant_to_kernel() {
	me.published = me.wanted;
	me.held = MAX((me.held), (me.wanted));
	me.wanted = NL;
	me.waiting = false;
	put_wait(_pid, NO_WAIT, NL, NL)
}

/* entry_take_result() and range_take_result() */
inline read_back() {
	me.unsure = false;
	me.published = HOLD(_pid);
	me.waiting = etcd[_pid].wait != NO_WAIT;
	read_claims();
	if
	:: me.wanted && me.published == me.wanted -> grant_to_kernel()
	:: !me.waiting -> me.wanted = NL /* cancelled; or it asks again */
	:: else
	fi
}

/* A lost reply, or a new daemon. */
inline forget(n) {
	node[n].unsure = true;
	node[n].published = NL;
	node[n].waiting = false;
	node[n].knows_claims = false;
	node[n].claims_seen = 0;
	node[n].survey = EX
}

/* queue_serve() on the view, then encode_condition(). Sets .holds. */
inline judge_grants() {
	holds = !me.waiting || etcd[_pid].wait == QUEUED;
	EACH(i) {
		EACH(j) {
			if
			:: IS_GRANTEE(i) && j != i ->
				mode = (j == _pid && lowers -> me.claim : SEEN(j));
				mode = MAX(mode, (IS_GRANTEE(j) -> WANTS(j) : NL));
				mode = MAX(mode, (j == _pid -> me.held : NL));
				holds = holds && me.knows_claims && !CONFLICT(WANTS(i), mode)
			:: else
			fi;
#ifndef HOLDS_NOT_COMPARED
			/* if_no_conflict(): all holds count but those that the step replaces. */
			mode = (j == _pid -> me.published : (IS_GRANTEE(j) -> etcd[j].wait_held : NL));
			holds = holds && !(IS_GRANTEE(i) && etcd[j].hold & ~BIT(mode) &
					   (WANTS(i) == EX -> BIT(PR) | BIT(EX) : BIT(EX)))
#endif
		}
	}
}

/* plan_step(), encode_name_step(), and a RANGE_LOWER in the same commit. */
inline commit_name_step() {
	judge_grants();
	EACH(i) {
		if
		:: holds && IS_GRANTEE(i) && i != _pid ->
			move_hold(i, etcd[i].wait_held, etcd[i].wait_wanted);
			put_wait(i, GRANTED, NL, NL)
		:: else
		fi
	}
	if
	:: holds && IS_GRANTEE(_pid) ->
		move_hold(_pid, me.published, me.wanted);
		put_wait(_pid, NO_WAIT, NL, NL)
	:: holds && cancels -> put_wait(_pid, NO_WAIT, NL, NL)
	:: !me.waiting && !(holds && IS_GRANTEE(_pid)) ->
		move_hold(_pid, me.published, me.held);
		if
		:: me.wanted -> put_wait(_pid, QUEUED, me.wanted, me.held)
		:: else
		fi
	:: else
	fi;
	if
	:: lowers -> put_claim(me.claim)
	:: else
	fi;
	grantees = 0;
	lowers = false;
	cancels = false
}

inline may_grant_to(n) {
	if
	:: (n == _pid -> me.wanted && !cancels : etcd[n].wait == QUEUED) ->
		grantees = grantees | BIT(n)
	:: true
	fi
}

/* claims_fill_widened() and encode_range_step(). Leaves the new claim in .choice, or NL. */
inline commit_widening() {
	holds = me.knows_claims && !CONFLICT(choice, me.survey);
	highest = NL;
	EACH(i) {
		holds = holds && (i == _pid || !CONFLICT(choice, SEEN(i)));
		highest = MAX(highest, HOLD(i))
	}
	me.survey = highest;
	if
	:: holds -> put_claim(choice)
	:: else -> choice = NL
	fi
}

inline shut_off(n) {
	node[n].shut_out = true;
	node[n].wanted = NL;
	node[n].heard = 0
}

/*
 * Any survivor may take any step, whoever has the fence key and whether or not the lease has gone.
 * A commit of the purge deletes what an earlier read has listed, and may be only a part of that.
 */
inline recover(n) {
	if
	:: etcd[n].stage == MEMBER && members > 1 ->
		etcd[n].stage = DOOMED;
		members--;
		forget(n);
		/* From now on only the most that it may be using matters. */
		node[n].held = USES(n);
		node[n].claim = NL;
		node[n].wanted = (!etcd[n].wait -> NL : node[n].wanted)
	:: etcd[n].stage == DOOMED ->
		etcd[n].stage = CUT_OFF;
#ifndef PURGE_BEFORE_FENCE
		shut_off(n)
#endif
	:: etcd[n].stage == CUT_OFF ->
		etcd[n].stage = BARRIER;
		barriers++
	:: etcd[n].stage == BARRIER ->
		etcd[n].stage = PURGING;
		etcd[n].listed = etcd[n].hold
	:: etcd[n].stage == PURGING && etcd[n].claim ->
		etcd[n].claim = NL
	:: etcd[n].stage == PURGING && !etcd[n].claim && etcd[n].listed ->
		etcd[n].hold = etcd[n].hold & ~etcd[n].listed;
		etcd[n].listed = 0
	:: etcd[n].stage == PURGING && !etcd[n].claim && !etcd[n].listed && etcd[n].wait ->
		put_wait(n, NO_WAIT, NL, NL)
	:: etcd[n].stage == PURGING && !etcd[n].claim && !etcd[n].listed && !etcd[n].wait ->
		etcd[n].stage = EVICTED;
		evicted = evicted | BIT(n);
		barriers--
	:: else
	fi
}

active [NODES] proctype machine() {
end:	do
	/* GFS2 lowers a lock. */
	:: d_step { GUARD && me.held && !me.wanted -> me.held-- }
	/* claim_recall(), or a conversion: a lock under the claim becomes the daemon's business. */
	:: atomic {
		GUARD && me.claim && !me.held && !me.wanted && !me.published;
		if
		:: me.held = PR
		:: me.held = me.claim
		fi
	}
	/* claim_shrink() */
	:: d_step { GUARD && me.claim -> me.claim-- }
	/* ETLM_GRANTED_BY_CLAIM */
	:: d_step {
		GUARD && me.held && me.claim >= me.held && !me.wanted && !me.published && !me.unsure;
		me.held = NL
	}

	/* The watch, which brings the roster and the waits in order. A doomed node has one too. */
	:: d_step { GUARD && me.heard != evicted -> me.heard = evicted }
	:: d_step {
		etcd[_pid].wait == GRANTED && (me.waiting || etcd[_pid].stage == DOOMED) && me.wanted;
		me.heard = evicted;
		grant_to_kernel();
		check()
	}

	:: d_step { MAY_COMMIT && me.unsure -> read_back(); check() }
	:: atomic {
		MAY_COMMIT && !me.unsure;
		if
		:: !me.wanted && me.held < PR -> me.wanted = PR
		:: !me.wanted && me.held < EX -> me.wanted = EX
		:: me.waiting -> cancels = true
		:: true
		fi;
		if
		:: etcd[_pid].claim > me.claim -> lowers = true
		:: true
		fi;
		may_grant_to(0);
		may_grant_to(1);
#if NODES > 2
		may_grant_to(2);
#endif
		d_step { commit_name_step() }
		if
		:: d_step { read_back(); check() }
		:: d_step { forget(_pid) }
		fi
	}
	:: atomic {
		MAY_COMMIT && !me.unsure && etcd[_pid].claim == me.claim && me.claim < EX;
		if
		:: me.claim < PR -> choice = PR
		:: choice = EX
		fi;
		d_step { commit_widening() }
		if
		:: d_step { me.claim = MAX(me.claim, choice); choice = 0; read_claims(); check() }
		:: d_step { choice = 0; forget(_pid) }
		fi
	}

	/* What the survivors do to this node. */
	:: d_step { etcd[_pid].stage != EVICTED -> recover(_pid); check() }
#ifdef LOCKS_ON_LEASE
	:: d_step { GUARD -> etcd[_pid].claim = NL; etcd[_pid].hold = 0 }
#endif
#ifdef PURGE_BEFORE_FENCE
	:: d_step { etcd[_pid].stage == EVICTED -> shut_off(_pid) }
#endif
	od
}
