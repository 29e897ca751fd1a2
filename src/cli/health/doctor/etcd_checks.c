// SPDX-License-Identifier: Apache-2.0
/* Checks of etcd's members, their speed and their room, and of the certificates that reach them. */
#include <glob.h>
#include <openssl/pem.h>
#include <sys/param.h>

#include "cli/fields.h"
#include "cli/health/doctor/exam.h"
#include "fence/files.h"

/* Passing a lock from node to node takes two commits. */
#define SLOW_COMMIT_MS 25
#define EXPIRY_WARNING_DAYS 30
#define MIB(bytes) ((bytes) >> 20)

#define MAKE_ROOM "\"etcdctl compact REVISION\", \"etcdctl defrag\" on one member at a time"

static void check_count(struct exam *exam, const json_t *members)
{
	size_t voters = 0, serving = 0, i;
	json_t *member;

	json_array_foreach(members, i, member) {
		const char *error = field_text(member, "error");

		voters += !field_is(member, "role", "learner");
		serving += !field_is(member, "role", "learner") && !*error;
		if (*error)
			exam_warn(exam, "start it, or mend the network or [etcd] endpoints",
				  "member %s does not serve: %s", field_text(member, "endpoint"),
				  error);
	}
	if (!serving)
		exam_fail(exam, "bring most of etcd's members back", "no member serves");
	else if (voters < 3)
		exam_warn(exam, "run three or five members, and list them all in [etcd] endpoints",
			  "this node knows of %zu voting %s, so the loss of one stops all locking",
			  voters, voters == 1 ? "member" : "members");
	else if (voters % 2 == 0)
		exam_warn(exam, "add a member or remove one",
			  "%zu voting members survive no more losses than %zu would", voters,
			  voters - 1);
	else if (serving == voters)
		exam_pass(exam, "all %zu voting members serve", voters);
}

static void check_latency(struct exam *exam, const json_t *members)
{
	const json_t *slowest = NULL;
	json_t *member;
	double ms;
	size_t i;

	json_array_foreach(members, i, member)
		if (field_number(member, "latency_us") > field_number(slowest, "latency_us"))
			slowest = member;
	ms = (double)field_number(slowest, "latency_us") / 1000;
	if (ms > SLOW_COMMIT_MS)
		exam_warn(exam,
			  "keep etcd's data on a fast disk of its own, and its members close by",
			  "a commit through %s takes %.1f ms, and passing a lock on takes two",
			  field_text(slowest, "endpoint"), ms);
	else if (slowest)
		exam_pass(exam, "a commit takes at most %.1f ms", ms);
}

/* Nodes compact from a quarter of the quota on, so half of it should never be in use. */
static bool has_room(struct exam *exam, const json_t *member)
{
	const char *endpoint = field_text(member, "endpoint"),
		   *alarms = field_text(member, "alarms");
	json_int_t size = field_number(member, "size_bytes"),
		   used = field_number(member, "used_bytes");
	json_int_t quota = field_number(member, "quota_bytes");

	if (!quota)
		exam_warn(exam, "see that etcd runs with --auto-compaction-retention",
			  "member %s does not tell this user its size, so etlm cannot compact it",
			  endpoint);
	else if (*alarms)
		exam_fail(exam,
			  strstr(alarms, "NOSPACE") ? "run " MAKE_ROOM
						      ", and \"etcdctl alarm disarm\""
						    : "see that member's log",
			  "member %s reports: %s", endpoint, alarms);
	else if (size > quota)
		exam_warn(exam, "set [etcd] quota_mib to etcd's --quota-backend-bytes",
			  "member %s holds %lld MiB, which is more than [etcd] quota_mib", endpoint,
			  MIB(size));
	else if (used >= quota / 2)
		exam_warn(exam,
			  "raise etcd's --quota-backend-bytes and [etcd] quota_mib, and see that "
			  "etlm's user may compact",
			  "member %s uses %lld of %lld MiB, so etlmfs needs the room or compaction "
			  "is not keeping up",
			  endpoint, MIB(used), MIB(quota));
	else if (size >= quota / 4 * 3)
		exam_warn(
			exam, "run \"etcdctl defrag\" on one member at a time",
			"the file of member %s takes %lld of %lld MiB, though only %lld are in use",
			endpoint, MIB(size), MIB(quota), MIB(used));
	else
		return true;
	return false;
}

static void check_room(struct exam *exam, const json_t *members)
{
	json_int_t largest = 0;
	bool all_have_room = true;
	json_t *member;
	size_t i;

	json_array_foreach(members, i, member) {
		if (json_is_true(json_object_get(member, "reachable")))
			all_have_room &= has_room(exam, member);
		largest = MAX(largest, field_number(member, "size_bytes"));
	}
	if (all_have_room && largest)
		exam_pass(exam, "it holds %lld of %u MiB, and nodes compact it from %u MiB on",
			  MIB(largest), exam->config->quota_mib, exam->config->quota_mib / 4);
}

void check_etcd(struct exam *exam)
{
	const json_t *members = json_object_get(exam->status, "etcd_members");

	check_count(exam, members);
	check_latency(exam, members);
	check_room(exam, members);
}

/* An old authority may stay in a bundle beside its successor, so there the last to expire counts.
 */
static X509 *read_certificate(FILE *file, bool is_bundle)
{
	X509 *chosen = PEM_read_X509(file, NULL, NULL, NULL), *next;

	while (chosen && is_bundle && (next = PEM_read_X509(file, NULL, NULL, NULL))) {
		bool outlasts =
			ASN1_TIME_compare(X509_get0_notAfter(next), X509_get0_notAfter(chosen)) > 0;

		X509_free(outlasts ? chosen : next);
		chosen = outlasts ? next : chosen;
	}
	return chosen;
}

static void check_dates(struct exam *exam, const char *path, const X509 *certificate)
{
	static const char renew[] = "replace the file, by \"etlm renew\" if etlm runs this etcd";
	int days = 0, seconds = 0;

	ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(certificate));
	if (days <= 0 && seconds <= 0)
		exam_fail(exam, renew, "%s has expired", path);
	else if (X509_cmp_current_time(X509_get0_notBefore(certificate)) > 0)
		exam_fail(exam, "set this machine's clock right", "%s is not valid yet", path);
	else if (days < EXPIRY_WARNING_DAYS)
		exam_warn(exam, renew, "%s expires in less than %d days", path, days + 1);
	else
		exam_pass(exam, "%s is valid for %d more days", path, days);
}

static void check_certificate(struct exam *exam, const char *path, bool is_bundle)
{
	FILE *file = fopen(path, "re");
	X509 *certificate;

	if (!file) {
		exam_fail(exam, "run this as root; if you have, put the file back",
			  "%s cannot be read: %m", path);
		return;
	}
	certificate = read_certificate(file, is_bundle);
	if (certificate)
		check_dates(exam, path, certificate);
	else
		exam_fail(exam, "put a certificate in PEM form there", "%s holds no certificate",
			  path);
	X509_free(certificate);
	fclose(file);
}

static bool is_path(const char *path, const char *other)
{
	return other && strcmp(path, other) == 0;
}

void check_certificates(struct exam *exam)
{
	const struct etcd_access *access = &exam->config->access;
	glob_t colocated = { 0 };

	if (access->ca)
		check_certificate(exam, access->ca, true);
	if (access->cert)
		check_certificate(exam, access->cert, false);
	glob(PATH("%s/etc/etlm/pki/*.crt", exam->root), 0, NULL, &colocated);
	for (size_t i = 0; i < colocated.gl_pathc; i++) {
		const char *path = colocated.gl_pathv[i];

		if (!is_path(path, access->ca) && !is_path(path, access->cert))
			check_certificate(exam, path, false);
	}
	globfree(&colocated);
}
