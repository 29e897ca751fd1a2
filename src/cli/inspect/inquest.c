// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/inquest.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/health/verdict.h"
#include "cli/inspect/chain.h"
#include "cli/inspect/hearing.h"
#include "cli/inspect/scout.h"
#include "tool/text.h"

struct inquest {
	const struct mandate *mandate;
	const struct domain *domain;
	const struct config *config;

	struct scout scout;
	struct inquiry daemon;
	struct sprint sprint;
	struct volumes volumes;
	struct hearing hearing;
	struct question subject, question;
	struct dossier dossier;
	json_t *problems;
};

uint64_t mandate_time_ms(const struct mandate *mandate, unsigned percent)
{
	return mandate->began_ms + (uint64_t)mandate->patience_ms * percent / 100;
}

static void inquest_complain(struct inquest *inquest, json_t *problem)
{
	json_array_append_new(inquest->problems, problem);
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

/* Returns why there is no subject, or NULL. A lookup that hangs makes its obstacle the subject. */
static const char *inquest_hear_lookup(struct inquest *inquest, const struct pathfinder *finder)
{
	const struct lookup lookup = finder->lookup;
	struct arena *arena = inquest->mandate->arena;
	const char *given = text_escape(arena, finder->path, strlen(finder->path));
	const char *reached = finder->lookup.path;

	if (finder->silence || lookup.error)
		return arena_printf(arena, "cannot look up \"%s\": %s", given,
				    finder->silence ? finder->silence : strerror(-lookup.error));
	if (!lookup.volume[0] && !lookup.ended)
		return arena_printf(arena,
				    "the lookup of \"%s\" is stuck at %s, outside the volumes",
				    given, reached);
	if (!lookup.volume[0] && inquest->domain->is_etlmfs)
		return arena_printf(arena, "\"%s\" is not on volume \"%s\"", given,
				    inquest->config->cluster);
	if (!lookup.volume[0])
		return arena_printf(arena, "\"%s\" is on no volume of cluster \"%s\"", given,
				    inquest->config->cluster);
	if (inquest->mandate->volume && strcmp(inquest->mandate->volume, lookup.volume) != 0)
		return arena_printf(arena, "\"%s\" is on volume \"%s\", not \"%s\"", given,
				    lookup.volume, inquest->mandate->volume);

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
	const uint64_t now_ms = clock_now_ms(),
		       end_ms = mandate_time_ms(inquest->mandate, SEARCH_PERCENT);
	struct question *question = &inquest->question;

	snprintf(question->asker.text, sizeof(question->asker.text), "%s", inquest->config->node);
	/* After a late start, an answer that is late too beats an empty one. */
	question->budget_ms = MAX(end_ms - MIN(now_ms, end_ms), inquest->mandate->patience_ms / 4);
	hearing_add_waits(&inquest->hearing, question, &inquest->subject);
}

static void inquest_hear_daemon(struct inquest *inquest)
{
	const char *why_not;
	json_t *daemon;

	if (inquest->domain->mounts)
		json_decref(verdict_on_mount(&inquest->daemon, inquest->domain->mounts,
					     inquest->problems));
	if (inquest->domain->is_etlmfs)
		return;
	daemon = inquiry_finish(&inquest->daemon, &why_not);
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
			inquest_complain(
				inquest,
				json_sprintf("%s on node %s does not answer",
					     inquest->domain->is_etlmfs ? "the mount" : "etlmd",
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
		sprint->deadline_ms = mandate_time_ms(inquest->mandate, ANSWERS_PERCENT);
		if (hearing_ask(hearing, &inquest->question, inquest->mandate->patience_ms))
			inquest_complain(inquest, json_sprintf("cannot ask the other nodes: %s",
							       sprint->error));
		if (hearing_read_owners(hearing, &inquest->question))
			inquest_complain(inquest, json_string(sprint->error));
		hearing_await(hearing);
		sprint->deadline_ms = mandate_time_ms(inquest->mandate, 100);
		hearing_review(hearing);
	}
}

/* Returns why there is none, or NULL. */
static const char *inquest_find_subject(struct inquest *inquest, bool has_etcd)
{
	const struct mandate *mandate = inquest->mandate;

	if (mandate->about == ABOUT_PATH) {
		pathfinder_finish(mandate->finder, mandate->arena);
		return inquest_hear_lookup(inquest, mandate->finder);
	}
	if (has_etcd && mandate->volume && !volumes_have(&inquest->volumes, mandate->volume))
		return arena_printf(mandate->arena, NO_SUCH_VOLUME, mandate->volume);
	if (mandate->about == ABOUT_LOCK)
		inquest_add_subject(inquest, mandate->volume, mandate->name);
	else if (mandate->about == ABOUT_INODE)
		inquest_add_file(inquest, mandate->volume, mandate->name.number);
	return NULL;
}

static json_t *inquest_run(struct inquest *inquest)
{
	const struct mandate *mandate = inquest->mandate;
	const char *failure;
	json_t *report;
	int error;

	scout_start(&inquest->scout, inquest->domain);
	if (inquest->config->socket[0])
		inquiry_start(&inquest->daemon, inquest->config->socket,
			      clock_left_ms(mandate_time_ms(mandate, ANSWERS_PERCENT)));
	error = sprint_init(&inquest->sprint, inquest->config,
			    mandate_time_ms(mandate, SURVEY_PERCENT));
	if (!error)
		error = hearing_survey(&inquest->hearing);
	if (error)
		inquest_complain(inquest, json_string(inquest->sprint.error));
	failure = inquest_find_subject(inquest, !error);
	if (!failure)
		inquest_ask(inquest, !error);
	hearing_fini(&inquest->hearing);
	sprint_fini(&inquest->sprint);
	scout_finish(&inquest->scout, mandate_time_ms(mandate, 100), &inquest->question.asker,
		     mandate->arena, &inquest->dossier);
	inquest_judge_testimonies(inquest);
	inquest_hear_daemon(inquest);
	if (failure)
		return json_pack("{ss}", "failure", failure);
	inquest->dossier.now_ms = clock_unix_ms();
	report = json_pack("{sO}", "problems", inquest->problems);
	json_object_update_new(
		report, chain_explain(&inquest->dossier, &inquest->subject, mandate->long_ms));
	return report;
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

json_t *inquest_hold(const struct mandate *mandate, const struct domain *domain)
{
	struct inquest *inquest = arena_alloc(mandate->arena, sizeof(*inquest));
	json_t *report;

	inquest->mandate = mandate;
	inquest->domain = domain;
	inquest->config = &domain->config;
	inquest->dossier.only_volume = mandate->volume;
	inquest->dossier.is_etlmfs = domain->is_etlmfs;
	volumes_init(&inquest->volumes, mandate->arena, domain, NULL);
	inquest->problems = json_array();
	inquest->hearing = (struct hearing){ .config = inquest->config,
					     .sprint = &inquest->sprint,
					     .volumes = &inquest->volumes,
					     .dossier = &inquest->dossier,
					     .problems = inquest->problems };
	report = inquest_run(inquest);
	inquest_fini(inquest);
	return report;
}
