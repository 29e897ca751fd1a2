/* SPDX-License-Identifier: Apache-2.0 */
/* What both models share. Each node is one process, and each of its options is one atomic step. */

#define NL 0
#define PR 1
#define EX 2
#define CONFLICT(a, b) ((a) + (b) > EX)
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define BIT(n) (1 << (n))

#define me node[_pid]
#define EACH(n) for (n : 0 .. NODES - 1)

/* Scratch within one d_step. */
hidden byte i, j, holds;
