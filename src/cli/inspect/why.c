// SPDX-License-Identifier: Apache-2.0
/* etlm why: finds out what it is asked about, holds an inquest in each domain, and reports. */
#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "cli/fields.h"
#include "cli/inspect/chain_print.h"
#include "cli/inspect/inquest.h"
#include "cli/inspect/options.h"
#include "tool/text.h"

#define DEFAULT_LONG_MS 2000
#define MAX_LONG_MS 86400000
/* For an inquest in an errand to report, after its patience. */
#define REPORT_MS 300

struct delegate {
	const struct mandate *mandate;
	const struct domain *domain;
	struct errand errand;
	struct delegate *next;
};

static void delegate_run(const void *arg)
{
	const struct delegate *delegate = arg;

	errand_report(inquest_hold(delegate->mandate, delegate->domain));
}

static void report_add(json_t *report, const json_t *part)
{
	fields_add_new_items(json_object_get(report, "problems"),
			     json_object_get(part, "problems"));
	if (json_is_true(json_object_get(part, "waiting")))
		json_object_set_new(report, "waiting", json_true());
	json_array_extend(json_object_get(report, "locks"), json_object_get(part, "locks"));
	json_array_extend(json_object_get(report, "cycles"), json_object_get(part, "cycles"));
	json_integer_set(json_object_get(report, "more_locks"),
			 field_number(report, "more_locks") + field_number(part, "more_locks"));
}

/* Side by side, so that a silent node of one costs the others no time. */
static json_t *hold_in_all(const struct mandate *mandate, const struct domain *domains)
{
	json_t *report = json_pack("{s[] sb s[] si s[]}", "problems", "waiting", false, "locks",
				   "more_locks", 0, "cycles");
	struct delegate *delegates = NULL, *delegate;

	for (const struct domain *domain = domains; domain; domain = domain->next) {
		delegate = arena_alloc(mandate->arena, sizeof(*delegate));
		*delegate = (struct delegate){ .mandate = mandate, .domain = domain };
		errand_start(&delegate->errand, delegate_run, delegate);
		LL_APPEND(delegates, delegate);
	}
	LL_FOREACH(delegates, delegate) {
		json_t *part = errand_finish_over(
			&delegate->errand, mandate_time_ms(mandate, 100) + REPORT_MS,
			json_pack("{s[o]}", "problems",
				  json_sprintf("there is no answer about %s; raise --patience",
					       delegate->domain->config.cluster)));

		report_add(report, part);
		json_decref(part);
	}
	return report;
}

/* With one domain the lookup goes on beside the inquest. With more, it picks among them. */
static json_t *hold_on_path(const struct mandate *mandate, const struct domain *domains)
{
	struct pathfinder *finder = mandate->finder;
	const struct lookup *lookup = &finder->lookup;

	finder->domains = domains;
	finder->deadline_ms =
		clock_now_ms() + (uint64_t)mandate->patience_ms * LOOKUP_PERCENT / 100;
	pathfinder_start(finder);
	if (domains->next)
		pathfinder_finish(finder, mandate->arena);
	for (const struct domain *domain = domains->next; domain; domain = domain->next)
		if (lookup->is_etlmfs && strcmp(lookup->volume, domain->config.cluster) == 0)
			return inquest_hold(mandate, domain);
	return inquest_hold(mandate, domains);
}

static void mandate_take_operand(struct mandate *mandate, const char *word)
{
	if (lock_name_parse(word, &mandate->name)) {
		mandate->about = ABOUT_LOCK;
	} else if (*word && !word[strspn(word, "0123456789")]) {
		mandate->about = ABOUT_INODE;
		errno = 0;
		mandate->name.number = strtoull(word, NULL, 10);
		if (errno)
			invocation_refuse("no inode has the number", word);
	} else {
		mandate->about = ABOUT_PATH;
		mandate->finder = arena_alloc(mandate->arena, sizeof(*mandate->finder));
		mandate->finder->path = word;
	}
}

/* Takes over @findings. */
static int why_report(const struct invocation *invocation, const struct mandate *mandate,
		      json_t *findings)
{
	const char *operand = invocation->operand;
	bool is_well = json_is_false(json_object_get(findings, "waiting")) &&
		       !json_array_size(json_object_get(findings, "problems"));
	json_t *report;

	if (*field_text(findings, "failure")) {
		invocation_fail(invocation, "%s", field_text(findings, "failure"));
		json_decref(findings);
		return EXIT_FAILURE;
	}
	report = json_pack("{so sI}", "subject",
			   operand ? text_to_json(operand, strlen(operand)) : json_null(),
			   "long_ms", (json_int_t)mandate->long_ms);
	json_object_update_new(report, findings);
	invocation_print(invocation, report, chain_print);
	return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int why_run(struct invocation *invocation)
{
	const char *volume = domain_option(invocation), *failure;
	struct mandate mandate = { .arena = invocation->arena,
				   .began_ms = clock_now_ms(),
				   .patience_ms = option_patience_ms(invocation) };
	struct domains domains;

	mandate.long_ms =
		invocation_duration_ms(invocation, "longer-than", 0, MAX_LONG_MS, DEFAULT_LONG_MS);
	if (invocation->operand)
		mandate_take_operand(&mandate, invocation->operand);
	failure = domains_find(&domains, invocation, volume, SCOPE_ANY_VOLUME,
			       mandate_time_ms(&mandate, SURVEY_PERCENT));
	if (failure)
		return invocation_fail(invocation, "%s", failure);
	mandate.volume = domains.gfs2_volume;
	if (mandate.about == ABOUT_PATH)
		return why_report(invocation, &mandate, hold_on_path(&mandate, domains.first));
	return why_report(invocation, &mandate,
			  domains.first->next ? hold_in_all(&mandate, domains.first)
					      : inquest_hold(&mandate, domains.first));
}

const struct command why_command = {
	.name = "why",
	.operand = "[PATH|INODE|LOCK]",
	.summary = "show who blocks a file, or whatever has waited long",
	.options = OPTIONS({ "longer-than", "TIME", "what counts as long; default: 2s" },
			   VOLUME_OPTION, PATIENCE_OPTION),
	.details = "Follows each wait to the node and process in its way, and on to what that\n"
		   "waits for. It does not touch the file. Run it as root.\n"
		   "An etlmfs volume is included if it is mounted here, or named. If it is only\n"
		   "named, PATH starts at its root.\n"
		   "\nExamples:\n  etlm why\n  etlm why /srv/home/mail.db\n"
		   "  etlm why --volume home 66349\n  etlm why rgrp/0000000000000011\n"
		   "\nExit codes:\n  0  nothing waits\n"
		   "  1  something waits, or there is a problem; the output says which\n",
	.run = why_run,
};
