// SPDX-License-Identifier: GPL-2.0
/* Defines the tracepoints. Sparse is spared the code that the kernel's macros generate. */
#ifndef __CHECKER__
#define CREATE_TRACE_POINTS
#include "tracepoints.h"
#endif
