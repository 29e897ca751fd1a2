// SPDX-License-Identifier: Apache-2.0
/* etlm why: finds out what it is asked about, asks etcd and all nodes in time, and reports. */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/fields.h"
#include "cli/health/verdict.h"
#include "cli/inquiry.h"
#include "cli/inspect/chain.h"
#include "cli/inspect/chain_print.h"
#include "cli/inspect/hearing.h"
#include "cli/inspect/lookup.h"
#include "cli/inspect/options.h"
#include "cli/inspect/scout.h"
#include "cli/text.h"

#define DEFAULT_LONG_MS 2000
#define MAX_LONG_MS 86400000

/* Each stage ends by this share of the patience. The lookup runs beside the survey. */
enum { LOOKUP_PERCENT = 30, SURVEY_PERCENT = 70, SEARCH_PERCENT = 80, ANSWERS_PERCENT = 92 };

struct inquest {
	struct invocation *invocation;
	const struct config *config;
	const char *volume; /* the only one, or NULL */
	const char *path;   /* the operand, if it is one */
	unsigned patience_ms;
	int64_t long_ms;
	uint64_t began_ms;

	struct errand lookup;
	struct scout scout;
	struct inquiry daemon;
	struct sprint sprint;
	struct volumes volumes;
	struct hearing hearing;
	struct question subject, question;
	struct dossier dossier;
	json_t *problems;
};

static uint64_t inquest_time_ms(const struct inquest *inquest, unsigned percent)
{
	return inquest->began_ms + (uint64_t)inquest->patience_ms * percent / 100;
}

static void inquest_complain(struct inquest *inquest, json_t *problem)
{
	json_array_append_new(inquest->problems, problem);
}

static const char *inquest_escape(const struct inquest *inquest, const char *text)
{
	return text_escape(inquest->invocation->arena, text, strlen(text));
}

static void inquest_add_subject(struct inquest *inquest, const char *volume, struct etlm_name name)
{
	question_add(&inquest->subject,
		     &(struct interest){ lock_id_make(volume ? volume : "", name),
					 etlm_whole_file(ETLM_EX) });
}

static void inquest_add_file(struct inquest *inquest, const char *volume, uint64_t inode)
{
	static const unsigned types[] = { ETLM_INODE, ETLM_FLOCK, ETLM_PLOCK };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		inquest_add_subject(inquest, volume, (struct etlm_name){ types[i], inode });
}

static void inquest_take_operand(struct inquest *inquest, const char *word)
{
	struct etlm_name name;

	if (lock_name_parse(word, &name)) {
		inquest_add_subject(inquest, inquest->volume, name);
	} else if (*word && !word[strspn(word, "0123456789")]) {
		errno = 0;
		name.number = strtoull(word, NULL, 10);
		if (errno)
			invocation_refuse("no inode has the number", word);
		inquest_add_file(inquest, inquest->volume, name.number);
	} else {
		inquest->path = word;
	}
}

static void lookup_report(void *arg, const struct lookup *lookup)
{
	(void)arg;
	errand_report(json_pack(
		"{sb si so ss sI sI}", "ended", lookup->ended, "error", lookup->error, "path",
		text_to_json(lookup->path, strlen(lookup->path)), "volume", lookup->volume, "inode",
		(json_int_t)lookup->inode, "folder", (json_int_t)lookup->folder));
}

static void lookup_run(const void *arg)
{
	const struct inquest *inquest = arg;
	struct mounts mounts = mounts_read("", inquest->config->cluster);

	prctl(PR_SET_NAME, "etlm-lookup");
	lookup_walk(&mounts, inquest->path, lookup_report, NULL);
	mounts_fini(&mounts);
}

/* As far as it has come, with the path made printable. */
static struct lookup inquest_end_lookup(struct inquest *inquest)
{
	json_t *last =
		errand_finish_over(&inquest->lookup, inquest_time_ms(inquest, LOOKUP_PERCENT),
				   json_pack("{ss}", "path", "its start"));
	struct lookup lookup = { .ended = json_is_true(json_object_get(last, "ended")),
				 .error = (int)field_number(last, "error"),
				 .inode = field_number(last, "inode"),
				 .folder = field_number(last, "folder") };

	COPY_TEXT(lookup.path, field_text(last, "path"));
	COPY_TEXT(lookup.volume, field_text(last, "volume"));
	json_decref(last);
	return lookup;
}

/* Returns why there is no subject, or NULL. A lookup that hangs makes its obstacle the subject. */
static const char *inquest_hear_lookup(struct inquest *inquest)
{
	const struct lookup lookup = inquest_end_lookup(inquest);
	struct arena *arena = inquest->invocation->arena;
	const char *given = inquest_escape(inquest, inquest->path);
	const char *reached = arena_printf(arena, "%s", lookup.path);

	if (lookup.error)
		return arena_printf(arena, "cannot look up \"%s\": %s", given,
				    strerror(-lookup.error));
	if (!lookup.volume[0] && !lookup.ended)
		return arena_printf(arena,
				    "the lookup of \"%s\" is stuck at %s, outside the volumes",
				    given, reached);
	if (!lookup.volume[0])
		return arena_printf(arena, "\"%s\" is on no volume of cluster \"%s\"", given,
				    inquest->config->cluster);
	if (inquest->volume && strcmp(inquest->volume, lookup.volume) != 0)
		return arena_printf(arena, "\"%s\" is on volume \"%s\", not \"%s\"", given,
				    lookup.volume, inquest->volume);

	if (lookup.ended) {
		inquest_add_file(inquest, lookup.volume, lookup.inode);
	} else {
		inquest_add_subject(inquest, lookup.volume,
				    (struct etlm_name){ ETLM_INODE, lookup.inode });
		inquest_complain(inquest,
				 json_sprintf("the lookup is stuck at %s, so the answer is "
					      "about that",
					      reached));
	}
	if (lookup.folder)
		inquest_add_subject(inquest, lookup.volume,
				    (struct etlm_name){ ETLM_INODE, lookup.folder });
	*APPEND(inquest->dossier.files, inquest->dossier.file_count) =
		(struct known_file){ inquest->subject.interests[0].id, reached };
	return NULL;
}

static void inquest_frame_question(struct inquest *inquest)
{
	const uint64_t now_ms = clock_now_ms(), end_ms = inquest_time_ms(inquest, SEARCH_PERCENT);
	struct question *question = &inquest->question;

	snprintf(question->asker.text, sizeof(question->asker.text), "%s", inquest->config->node);
	/* After a late start, an answer that is late too beats an empty one. */
	question->budget_ms = MAX(end_ms - MIN(now_ms, end_ms), inquest->patience_ms / 4);
	hearing_add_waits(&inquest->hearing, question, &inquest->subject);
}

static void inquest_hear_daemon(struct inquest *inquest)
{
	const char *why_not;
	json_t *daemon = inquiry_finish(&inquest->daemon, &why_not);

	if (!daemon)
		inquest_complain(inquest,
				 json_sprintf("this node's etlmd does not answer: %s", why_not));
	verdict_on_daemon(daemon, inquest->config, inquest->problems);
	json_decref(daemon);
}

static void inquest_judge_testimonies(struct inquest *inquest)
{
	for (size_t i = 0; i < inquest->dossier.testimony_count; i++) {
		const struct testimony *testimony = &inquest->dossier.testimonies[i];

		if (!testimony->evidence && inquest->hearing.answers)
			inquest_complain(inquest, json_sprintf("etlmd on node %s does not answer",
							       testimony->node.text));
		else if (testimony->evidence && testimony->evidence->problem[0])
			inquest_complain(inquest,
					 json_sprintf("the answer of node %s is incomplete: %s",
						      testimony->node.text,
						      testimony->evidence->problem));
	}
}

/* The nodes search while the owners are read. Where etcd refuses writes, it may still be read. */
static void inquest_ask(struct inquest *inquest, bool has_etcd)
{
	struct hearing *hearing = &inquest->hearing;
	struct sprint *sprint = &inquest->sprint;

	inquest_frame_question(inquest);
	scout_ask(&inquest->scout, &inquest->question);
	if (has_etcd) {
		sprint->deadline_ms = inquest_time_ms(inquest, ANSWERS_PERCENT);
		if (hearing_ask(hearing, &inquest->question, inquest->patience_ms))
			inquest_complain(inquest, json_sprintf("cannot ask the other nodes: %s",
							       sprint->error));
		if (hearing_read_owners(hearing, &inquest->question))
			inquest_complain(inquest, json_string(sprint->error));
		hearing_await(hearing);
		sprint->deadline_ms = inquest_time_ms(inquest, 100);
		hearing_review(hearing);
	}
}

static int inquest_report(struct inquest *inquest)
{
	const char *operand = inquest->invocation->operand;
	json_t *report = json_pack("{ss? sI sO}", "subject",
				   operand ? inquest_escape(inquest, operand) : NULL, "long_ms",
				   (json_int_t)inquest->long_ms, "problems", inquest->problems);
	bool is_well;

	json_object_update_new(
		report, chain_explain(&inquest->dossier, &inquest->subject, inquest->long_ms));
	is_well = json_is_false(json_object_get(report, "waiting")) &&
		  !json_array_size(inquest->problems);
	invocation_print(inquest->invocation, report, chain_print);
	return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int inquest_hold(struct inquest *inquest)
{
	const char *failure = NULL;
	int error;

	inquiry_start(&inquest->daemon, inquest->config->socket,
		      inquest->patience_ms * ANSWERS_PERCENT / 100);
	error = sprint_init(&inquest->sprint, inquest->config,
			    inquest_time_ms(inquest, SURVEY_PERCENT));
	if (!error)
		error = hearing_survey(&inquest->hearing);
	if (error)
		inquest_complain(inquest, json_string(inquest->sprint.error));
	if (inquest->path)
		failure = inquest_hear_lookup(inquest);
	else if (!error && inquest->volume && !volumes_have(&inquest->volumes, inquest->volume))
		failure = arena_printf(inquest->invocation->arena, NO_SUCH_VOLUME, inquest->volume);
	if (!failure)
		inquest_ask(inquest, !error);
	hearing_fini(&inquest->hearing);
	sprint_fini(&inquest->sprint);
	scout_finish(&inquest->scout, inquest_time_ms(inquest, 100), &inquest->question.asker,
		     inquest->invocation->arena, &inquest->dossier);
	inquest_judge_testimonies(inquest);
	inquest_hear_daemon(inquest);
	return failure ? invocation_fail(inquest->invocation, "%s", failure)
		       : inquest_report(inquest);
}

static void inquest_init(struct inquest *inquest, struct invocation *invocation)
{
	inquest->began_ms = clock_now_ms();
	inquest->invocation = invocation;
	inquest->volume = option_volume(invocation);
	inquest->patience_ms = option_patience_ms(invocation);
	inquest->long_ms =
		invocation_option(invocation, "longer-than")
			? invocation_duration_ms(invocation, "longer-than", 0, MAX_LONG_MS)
			: DEFAULT_LONG_MS;
	if (invocation->operand)
		inquest_take_operand(inquest, invocation->operand);
	else if (inquest->volume)
		invocation_refuse("an inode or a lock must go with", "--volume");
	inquest->config = invocation_config(invocation);
	volumes_init(&inquest->volumes, invocation->arena, inquest->config->cluster, NULL);
	inquest->problems = json_array();
	inquest->hearing = (struct hearing){ .config = inquest->config,
					     .sprint = &inquest->sprint,
					     .volumes = &inquest->volumes,
					     .dossier = &inquest->dossier,
					     .problems = inquest->problems };
}

static void inquest_fini(struct inquest *inquest)
{
	for (size_t i = 0; i < inquest->dossier.testimony_count; i++)
		free(inquest->dossier.testimonies[i].evidence);
	free(inquest->dossier.testimonies);
	free(inquest->dossier.records);
	free(inquest->dossier.files);
	json_decref(inquest->dossier.recoveries);
	json_decref(inquest->problems);
}

static int why_run(struct invocation *invocation)
{
	struct inquest *inquest = arena_alloc(invocation->arena, sizeof(*inquest));
	int exit_code;

	inquest_init(inquest, invocation);
	if (inquest->path)
		errand_start(&inquest->lookup, lookup_run, inquest);
	scout_start(&inquest->scout, inquest->config->cluster);
	exit_code = inquest_hold(inquest);
	inquest_fini(inquest);
	return exit_code;
}

const struct command why_command = {
	.name = "why",
	.operand = "[PATH|INODE|LOCK]",
	.summary = "show who blocks a file, or whatever has waited long",
	.options = OPTIONS({ "longer-than", "TIME", "what counts as long; default: 2s" },
			   { "volume", "NAME", "the volume of the INODE or LOCK; default: any" },
			   PATIENCE_OPTION),
	.details = "Follows each wait to the node and process in its way, and on to what that\n"
		   "waits for. It does not touch the file. Run it as root.\n"
		   "\nExamples:\n  etlm why\n  etlm why /srv/home/mail.db\n"
		   "  etlm why --volume home 66349\n  etlm why rgrp/0000000000000011\n"
		   "\nExit codes:\n  0  nothing waits\n"
		   "  1  something waits, or there is a problem; the output says which\n",
	.run = why_run,
};
