/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One window of one etlmfs file under leased locks, with blocks that are copied on write and
 * reused. A node may pause for ever between any two steps. Its waits only make the lock fair, so
 * here it may ask at any time. Checksums are left out: they must not be what saves a reader.
 *
 * Of clocks it assumes that a node stops trusting its session no later than etcd ends it. It may
 * stop earlier: each check of that trust may also fail for no reason.
 */
#include "modes.pml"

/* The published one, and two more. Arenas change hands, so any node may get any free block. */
#define BLOCKS 3
#define NONE BLOCKS

/* What a block holds. From DRAFT on it is the unpublished write of node (value - DRAFT). */
#define JUNK 0
#define LATEST 1
#define DRAFT 2

#define IDLE 0
#define ASKED 1 /* for the lock; the reply is late or lost */
#define READING 2
#define HAS_READ 3
#define FLYING 4 /* with .block, which it has yet to write */
#define WRITTEN 5
#define LANDED 6 /* the reply is late, or lost and then settled by the receipt */
#define REFUSED 7

typedef Node {
	unsigned lock : 2;
	bool lock_lost; /* or the session that it was on has ended */
	bool has_attr;	/* its attr_revision is etcd's */
	unsigned extent : 2 = NONE;
	bool dirty;
	unsigned phase : 3, block : 2 = NONE;
	/* For the checks alone: what it has read, and perhaps changed, is the latest version. */
	bool has_latest
}

Node node[NODES];
byte key[NODES]; /* the mode of its lock key */
byte extent, disk[BLOCKS] = { LATEST, JUNK, JUNK };
byte taken; /* blocks, by nodes that have not published them */
#ifdef ARENA_BEFORE_FENCE
byte stray = NONE;
#endif

/* lock_is_trusted() */
#define TRUSTED(n) (node[n].lock && !node[n].lock_lost)
#define IS_FREE(b) (b != extent && !(taken & BIT(b)))

inline check() {
	assert(disk[extent] == LATEST);
	EACH(i) {
		/* Its cache is what a read, a write or a stat would use. */
		assert(!TRUSTED(i) || node[i].phase != IDLE ||
		       node[i].has_attr && (!node[i].dirty || node[i].has_latest));
		EACH(j) {
			assert(i == j || !TRUSTED(i) || !TRUSTED(j) ||
			       !CONFLICT(node[i].lock, node[j].lock))
		}
	}
	skip /* a loop may not end a d_step */
}

/* request_submit(). Either branch deletes the key that the node had. */
inline commit_request(mode) {
	holds = true;
	EACH(i) {
		holds = holds && (i == _pid || !CONFLICT(mode, key[i]))
	}
	key[_pid] = (holds -> mode : NL);
	me.lock = NL;
	me.lock_lost = false;
	me.phase = ASKED
}

/* request_await(). After a lost reply, change_settle() takes the key for the witness. */
inline take_answer() {
	me.lock = key[_pid];
	me.phase = IDLE;
	if
	/* inode_adopt_attr(): unpublished writes are lost, with EIO. */
	:: me.lock && !me.has_attr ->
		me.has_attr = true;
		me.extent = NONE;
		me.dirty = false;
		me.has_latest = false
	:: else
	fi
}

/* inode_change() and flight_commit(). The old block is free from this moment. */
inline commit_flight() {
	holds = true;
#ifndef LOCK_KEY_NOT_COMPARED
	holds = key[_pid] == EX;
#endif
	if
	:: holds && me.has_attr ->
		assert(me.has_latest && me.extent == extent && disk[me.block] == DRAFT + _pid);
		EACH(i) {
			node[i].has_attr = i == _pid;
			node[i].has_latest = false
		}
		disk[extent] = JUNK;
		extent = me.block;
		disk[extent] = LATEST;
		taken = taken & ~BIT(extent);
		me.phase = LANDED
	:: else -> me.phase = REFUSED
	fi
}

inline untake() {
	disk[me.block] = JUNK;
	taken = taken & ~BIT(me.block)
}

inline launch(b) {
	me.phase == IDLE && me.dirty && me.lock == EX && IS_FREE(b);
	taken = taken | BIT(b);
	me.block = b;
	me.phase = FLYING
}

active [NODES] proctype mount() {
end:	do
	/* The session ends. The next request will be on another. */
	:: d_step { key[_pid] -> key[_pid] = NL; me.lock_lost = me.lock != NL }

	:: d_step { me.phase == IDLE && !me.dirty -> commit_request(PR) }
	:: d_step { me.phase == IDLE -> commit_request(EX) }
	:: d_step { me.phase == ASKED -> take_answer(); check() }
	/* release_commit() */
	:: d_step {
		me.phase == IDLE && me.lock && !me.dirty;
		me.lock = NL;
		me.lock_lost = false;
		key[_pid] = NL
	}

	/* windows_read(), for a read or for a write of part of the window. */
	:: d_step { me.phase == IDLE && TRUSTED(_pid) && !me.dirty -> me.phase = READING }
	:: d_step { me.phase == READING && me.extent == NONE -> me.extent = extent }
	:: d_step {
		me.phase == READING && me.extent != NONE;
		me.has_latest = disk[me.extent] == LATEST;
		me.phase = HAS_READ
	}
	:: atomic {
		me.phase == HAS_READ;
		me.phase = IDLE;
		if
		:: me.has_latest = false
#ifdef READ_NOT_RECHECKED
		:: true ->
#else
		:: TRUSTED(_pid) ->
#endif
			assert(me.has_latest);
			if
			:: me.lock == EX -> me.dirty = true
			:: me.has_latest = false
			fi
		fi
	}

	/* publish_all() launches a flight whether or not the lock is still trusted. */
	:: d_step { launch(0) }
	:: d_step { launch(1) }
	:: d_step { launch(2) }
	:: d_step { me.phase == FLYING -> disk[me.block] = DRAFT + _pid; me.phase = WRITTEN; check() }
	:: d_step { me.phase == WRITTEN -> commit_flight(); check() }
	:: d_step {
		me.phase == LANDED;
		me.extent = me.block;
		me.block = NONE;
		me.dirty = false;
		me.phase = IDLE;
		check()
	}
	:: d_step {
#ifdef LOST_REPLY_IS_REFUSAL
		me.phase == REFUSED || me.phase == LANDED;
#else
		me.phase == REFUSED;
#endif
		untake();
		me.block = NONE;
		me.lock_lost = true;
		me.phase = IDLE;
		check()
	}

	/* It is doomed, the device shuts it out, its arenas return, and it is mounted again. */
	:: d_step {
		!key[_pid];
#ifdef ARENA_BEFORE_FENCE
		stray = (me.phase == FLYING -> me.block : stray);
#endif
		if
		:: me.block != NONE && me.phase != LANDED -> untake()
		:: else
		fi;
		me.lock = NL;
		me.lock_lost = false;
		me.has_attr = false;
		me.extent = NONE;
		me.dirty = false;
		me.phase = IDLE;
		me.block = NONE;
		me.has_latest = false
	}
#ifdef ARENA_BEFORE_FENCE
	:: d_step { stray != NONE -> disk[stray] = JUNK; stray = NONE; check() }
#endif
	od
}
