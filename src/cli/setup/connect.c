// SPDX-License-Identifier: Apache-2.0
/* etlm connect: sets this node up to use an etcd that exists. */
#include "base/must.h"
#include "cli/fields.h"
#include "cli/setup/draft.h"
#include "cli/setup/founding.h"
#include "cli/setup/membership.h"
#include "cli/setup/units.h"
#include "tool/print.h"

static const struct {
	const char *option, *key;
	enum { TEXT, FILE_NAME, SWITCH } kind;
} etcd_options[] = {
	{ "endpoints", "endpoints", TEXT }, { "ca", "ca", FILE_NAME },
	{ "cert", "cert", FILE_NAME },	    { "key", "key", FILE_NAME },
	{ "user", "user", TEXT },	    { "password-file", "password_file", FILE_NAME },
	{ "prefix", "prefix", TEXT },	    { "plaintext", "plaintext", SWITCH },
};

static bool connect_draft(struct setup *setup, struct draft *draft)
{
	if (!draft_take_options(draft) ||
	    !draft_require(draft, "cluster", "name", setup->invocation->operand))
		return false;
	/* Under a prefix, the same name is another cluster, which would mount the same volumes. */
	if (invocation_option(setup->invocation, "prefix") &&
	    draft_get(draft, "etcd", "endpoints") && !draft_get(draft, "etcd", "prefix"))
		return setup_refuse(setup, "%s already uses this cluster without a prefix",
				    setup->config_path);
	for (size_t i = 0; i < ARRAY_SIZE(etcd_options); i++) {
		const char *value = invocation_option(setup->invocation, etcd_options[i].option);

		if (value && etcd_options[i].kind == FILE_NAME)
			value = setup_absolute(setup, value);
		if (value && !draft_require(draft, "etcd", etcd_options[i].key,
					    etcd_options[i].kind == SWITCH ? "yes" : value))
			return false;
	}
	return true;
}

static bool refuse_if_colocated(struct setup *setup)
{
	struct membership membership;

	return membership_load(setup, &membership) &&
	       (!membership.cluster ||
		setup_refuse(setup, "this node belongs to cluster \"%s\"; run \"etlm leave\" first",
			     membership.cluster));
}

/* The file is written only once it is known to work. */
static json_t *connect_work(struct setup *setup)
{
	bool may_found = invocation_option(setup->invocation, "init");
	char proposed[UUID_TEXT_BYTES], uuid[UUID_TEXT_BYTES];
	const struct config *config;
	const char *problem;
	struct draft *draft;

	if (!invocation_option(setup->invocation, "endpoints"))
		invocation_refuse("expected", "connect CLUSTER --endpoints LIST");
	draft = setup_lock(setup) && refuse_if_colocated(setup) ? draft_load(setup) : NULL;
	config = draft && connect_draft(setup, draft) ? draft_parse(draft) : NULL;
	if (!config)
		return NULL;

	setup_say(setup, "asking etcd for the cluster");
	founding_choose_uuid(proposed);
	problem = founding_ensure(setup->arena, config, may_found ? proposed : NULL, uuid);
	if (problem) {
		setup_fail(setup, "%s%s", problem,
			   strstr(problem, "etlm init") ? ", or add --init to this command" : "");
		return NULL;
	}
	if (!draft_save(draft) || !units_bring_up_daemon(setup, config))
		return NULL;
	return json_pack("{ss ss ss sb}", "cluster", config->cluster, "uuid", uuid, "node",
			 config->node, "founded", strcmp(uuid, proposed) == 0);
}

static void connect_print(const json_t *result)
{
	print_line("node %s is in cluster \"%s\", with UUID %s", field_text(result, "node"),
		   field_text(result, "cluster"), field_text(result, "uuid"));
	if (json_is_true(json_object_get(result, "founded")))
		founding_print_next_step(field_text(result, "cluster"));
}

static int connect_run(struct invocation *invocation)
{
	return setup_run(invocation, connect_work, connect_print);
}

const struct command connect_command = {
	.name = "connect",
	.operand = "CLUSTER",
	.summary = "set this node up to use an etcd that you have",
	.options = OPTIONS({ "endpoints", "LIST", "etcd's client addresses, separated by commas" },
			   { "ca", "FILE", "the authority of etcd's certificates; turns TLS on" },
			   { "cert", "FILE", "this node's certificate" },
			   { "key", "FILE", "its private key" }, { "user", "NAME", "an etcd user" },
			   { "password-file", "FILE", "holds that user's password" },
			   { "prefix", "TEXT", "goes before every key" },
			   { "plaintext", NULL, "accept that traffic is not encrypted" },
			   { "init", NULL, "found the cluster if etcd does not have it" },
			   DRAFT_NODE_OPTIONS, SETUP_TIMEOUT_OPTION),
	.details = "Checks that etcd answers and has the cluster, writes the configuration, and\n"
		   "enables and starts etlmd. What the configuration has already is kept.\n"
		   "\nExamples:\n"
		   "  etlm connect prod --endpoints etcd1,etcd2,etcd3 --ca /etc/etlm/ca.crt \\\n"
		   "      --cert /etc/etlm/node.crt --key /etc/etlm/node.key --init\n"
		   "\nExit codes:\n  0  etlmd is registered\n  1  refused, or a step failed\n",
	.run = connect_run,
};
