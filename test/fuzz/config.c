// SPDX-License-Identifier: Apache-2.0
/* The configuration file, as the loader and as a draft read it, and an invitation that adds to it.
 */
#include <errno.h>

#include "cli/setup/invitation.h"
#include "config/instance.h"
#include "fuzz/fuzz.h"

#define ERROR_BYTES 1024

/* No input may make the fuzzer ask a metadata service, so the real one is not linked. */
int instance_find(struct config *config, unsigned patience_ms, const char **failure)
{
	(void)config;
	(void)patience_ms;
	*failure = "there is no metadata service";
	return -EHOSTUNREACH;
}

/* Certificates are for OpenSSL to read. */
bool pki_check_authority(struct setup *setup, const struct authority *authority)
{
	(void)setup;
	return authority->cert && authority->key;
}

static struct setup setup_for(struct arena *arena, const char *config_path)
{
	return (struct setup){ .invocation = arena_alloc(arena, sizeof(struct invocation)),
			       .arena = arena,
			       .config_path = config_path,
			       .kept = json_array() };
}

static void setup_end(struct setup *setup)
{
	config_fini(&setup->invocation->config);
	json_decref(setup->kept);
}

static void check_config(struct arena *arena, const struct config *config)
{
	ASSERT(*config->cluster && *config->node && *config->socket == '/');
	ASSERT(config->endpoint_count && config->fence.method_count);
	for (size_t i = 0; i < config->endpoint_count; i++) {
		const char *address = config->endpoints[i];
		struct endpoint again;

		ASSERT(!endpoint_parse(arena, address, &again));
		fuzz_same(again.address, address, strlen(address));
	}
}

void fuzz_config(struct arena *arena, const char *input, size_t size)
{
	struct setup setup = setup_for(arena, fuzz_file(input, size));
	struct draft *draft = draft_load(&setup);
	char error[ERROR_BYTES] = "";
	struct config config;

	if (config_load(&config, setup.config_path, error, sizeof(error))) {
		ASSERT(strstr(error, setup.config_path) == error);
		ASSERT(!draft || !draft_parse(draft));
	} else {
		const char *name = draft ? draft_get(draft, "cluster", "name") : NULL;

		check_config(arena, &config);
		ASSERT(name && draft_get(draft, "etcd", "endpoints") && draft_parse(draft));
		fuzz_same(name, config.cluster, strlen(config.cluster));
		config_fini(&config);
	}
	setup_end(&setup);
}

/* Its settings can change none of the keys that are this node's own business. */
static void check_applied(struct setup *setup, const struct invitation *invitation)
{
	static const char own[] = "[node]\nname = a\n[etcd]\nendpoints = localhost:1\n";
	const struct config *config;
	struct draft *draft;

	setup->config_path = fuzz_file(own, strlen(own));
	draft = draft_load(setup);
	if (!draft_set(draft, "cluster", "name", invitation->cluster) ||
	    !invitation_apply(invitation, draft) || !(config = draft_parse(draft))) {
		ASSERT(setup->error);
		return;
	}
	check_config(setup->arena, config);
	fuzz_same(config->cluster, invitation->cluster, strlen(invitation->cluster));
	ASSERT(strcmp(config->node, "a") == 0 && config->endpoint_count == 1);
	ASSERT(!config->aws.enabled && !config->access.ca && !config->fence.agent.option_count);
}

void fuzz_invitation(struct arena *arena, const char *input, size_t size)
{
	struct setup setup = setup_for(arena, NULL);
	struct invitation invitation;

	if (invitation_read(&setup, fuzz_file(input, size), &invitation))
		check_applied(&setup, &invitation);
	else
		ASSERT(setup.error);
	setup_end(&setup);
}
