// SPDX-License-Identifier: Apache-2.0
/* What the sanitizers must overlook in Debian's gRPC, which is not built with them. */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__lsan_default_suppressions(void);
const char *__tsan_default_suppressions(void);

/* c-ares 1.18 loses a copy of each name that it finds in /etc/hosts. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libcares.so\n";
}

/*
 * ThreadSanitizer sees gRPC and its C++ libraries call libc, but not the atomics that order those
 * calls. Every access that our own code makes is still checked.
 */
const char *__tsan_default_suppressions(void)
{
	return "called_from_lib:libgrpc.so\n"
	       "called_from_lib:libgpr.so\n"
	       "called_from_lib:libabsl_cord.so\n"
	       "called_from_lib:libabsl_cord_internal.so\n"
	       "called_from_lib:libabsl_graphcycles_internal.so\n"
	       "called_from_lib:libabsl_status.so\n"
	       "called_from_lib:libabsl_strings.so\n"
	       "called_from_lib:libabsl_time.so\n"
	       "called_from_lib:libabsl_time_zone.so\n"
	       "called_from_lib:libstdc++.so\n";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
