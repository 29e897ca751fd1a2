// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/invitation.h"

#include <sys/stat.h>
#include <uuid/uuid.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/setup/store.h"
#include "config/values.h"
#include "etcd/schema.h"

#define VERSION_KEY "etlm_invitation"
#define VERSION 1
#define NOT_WHOLE                                                                                  \
	"%s is not an invitation, or not a whole one%s; \"etlm invite\" on a member writes one"

/* Those that are alike on all nodes and are no secret. An agent's options may be either. */
static const struct {
	const char *section, *key;
} shared_keys[] = {
	{ "etcd", "quota_mib" },      { "fence", "methods" },	  { "reservation", "timeout" },
	{ "reservation", "retries" }, { "reservation", "drain" }, { "agent", "program" },
	{ "agent", "timeout" },	      { "agent", "retries" },	  { "ec2", "region" },
	{ "ec2", "endpoint" },	      { "ec2", "metadata_url" },  { "ec2", "timeout" },
	{ "ec2", "retries" },	      { "watchdog", "device" },	  { "watchdog", "timeout" },
	{ "watchdog", "outage" },
};

/* One that was passed over would leave this node with other ways to fence than its peers. */
static bool check_settings(struct setup *setup, const char *name, const json_t *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(shared_keys); i++) {
		const json_t *section = json_object_get(settings, shared_keys[i].section);
		const json_t *value = json_object_get(section, shared_keys[i].key);

		if ((section && !json_is_object(section)) || (value && !json_is_string(value)))
			return setup_refuse(setup, "%s: the setting [%s] %s must be text in quotes",
					    name, shared_keys[i].section, shared_keys[i].key);
	}
	return true;
}

/* Jansson's own message would quote the text, which holds a key. */
static bool invitation_parse(struct setup *setup, const char *text, const char *name,
			     struct invitation *invitation)
{
	json_error_t error;
	json_t *json = setup_keep(setup, json_loads(text + value_mark_size(text), 0, &error));
	uuid_t uuid;

	if (!json)
		return setup_refuse(
			setup, NOT_WHOLE, name,
			arena_printf(setup->arena, ": its JSON breaks off in line %d", error.line));
	if (field_number(json, VERSION_KEY) > VERSION)
		return setup_refuse(setup, "%s is from a newer etlm; upgrade this one", name);
	if (field_number(json, VERSION_KEY) != VERSION ||
	    json_unpack(json, "{ss ss so ss ss so}", "cluster", &invitation->cluster, "uuid",
			&invitation->uuid, "endpoints", &invitation->endpoints, "ca_cert",
			&invitation->authority.cert, "ca_key", &invitation->authority.key,
			"settings", &invitation->settings) ||
	    !schema_name_valid(invitation->cluster) || uuid_parse(invitation->uuid, uuid) ||
	    !endpoints_are_valid(setup->arena, invitation->endpoints) ||
	    !json_is_object(invitation->settings))
		return setup_refuse(setup, NOT_WHOLE, name, "");
	return check_settings(setup, name, invitation->settings);
}

bool invitation_read(struct setup *setup, const char *path, struct invitation *invitation)
{
	bool is_piped = strcmp(path, "-") == 0;
	const char *name = is_piped ? "standard input" : path, *text;

	if (is_piped)
		setup_say(setup, "reading the invitation from standard input");
	text = is_piped ? store_read_stream(setup, stdin, name) : store_read(setup, path);
	return text && invitation_parse(setup, text, name, invitation) &&
	       pki_check_authority(setup, &invitation->authority);
}

bool invitation_apply(const struct invitation *invitation, struct draft *draft)
{
	for (size_t i = 0; i < ARRAY_SIZE(shared_keys); i++) {
		const char *section = shared_keys[i].section, *key = shared_keys[i].key;
		const char *value = field_text(json_object_get(invitation->settings, section), key);

		if (*value && !draft_offer(draft, section, key, value))
			return false;
	}
	return true;
}

static json_t *gather_settings(const struct draft *draft)
{
	json_t *settings = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(shared_keys); i++) {
		const char *section = shared_keys[i].section, *key = shared_keys[i].key;
		const char *value = draft_get(draft, section, key);

		if (value && !json_object_get(settings, section))
			json_object_set_new(settings, section, json_object());
		if (value)
			json_object_set_new(json_object_get(settings, section), key,
					    json_string(value));
	}
	return settings;
}

json_t *invitation_compose(struct setup *setup, const struct membership *membership)
{
	struct draft *draft = draft_load(setup);
	struct authority authority;
	json_t *invitation;

	if (!draft || !draft_parse(draft) || !pki_load_authority(setup, &authority))
		return NULL;
	invitation = json_pack("{si ss ss sO so ss ss}", VERSION_KEY, VERSION, "cluster",
			       membership->cluster, "uuid", membership->uuid, "endpoints",
			       membership->endpoints, "settings", gather_settings(draft), "ca_cert",
			       authority.cert, "ca_key", authority.key);
	if (!invitation)
		setup_refuse(setup, "the authority's files are not text");
	return setup_keep(setup, invitation);
}

bool invitation_may_replace(struct setup *setup, const char *path, const char *cluster)
{
	struct invitation old = { .cluster = "" };
	struct stat status;
	const char *text;

	if (!store_has(path))
		return true;
	if (lstat(path, &status))
		return setup_refuse(setup, "cannot write %s: %m", path);
	/* mktemp leaves an empty one. */
	text = S_ISREG(status.st_mode) ? store_read(setup, path) : NULL;
	if (text && (!*text || (invitation_parse(setup, text, path, &old) &&
				strcmp(old.cluster, cluster) == 0)))
		return true;
	return setup_refuse(setup, "%s exists, and is not an invitation to this cluster", path);
}

bool invitation_write(struct setup *setup, const char *path, const struct membership *membership)
{
	json_t *invitation = invitation_compose(setup, membership);

	return invitation && invitation_may_replace(setup, path, membership->cluster) &&
	       store_write_json(setup, path, invitation, PERMISSIONS(0600));
}
