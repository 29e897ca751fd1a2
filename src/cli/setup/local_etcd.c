// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/local_etcd.h"

#include <pwd.h>
#include <string.h>

#include "cli/setup/address.h"
#include "cli/setup/pki.h"
#include "cli/setup/store.h"
#include "cli/setup/units.h"

/* Debian's own etcd.service has 2379 and 2380. */
#define CLIENT_PORT 2479
#define PEER_PORT 2480
#define DEFAULT_DATA_FOLDER "/var/lib/etlm-etcd"

const char *local_etcd_endpoint(struct arena *arena, const char *address)
{
	return address_with_port(arena, address, CLIENT_PORT);
}

const char *local_etcd_peer_url(struct arena *arena, const char *address)
{
	return arena_printf(arena, "https://%s", address_with_port(arena, address, PEER_PORT));
}

static const char *data_folder(struct setup *setup)
{
	if (strcmp(setup_path(setup, "etlm.conf"), CONFIG_DEFAULT_PATH) == 0)
		return DEFAULT_DATA_FOLDER;
	return setup_path(setup, "etcd-data");
}

/* All that etcd keeps. The folder above it may be a mount point. */
const char *local_etcd_data_path(struct setup *setup)
{
	return arena_printf(setup->arena, "%s/member", data_folder(setup));
}

bool local_etcd_has_data(struct setup *setup)
{
	return store_has(arena_printf(setup->arena, "%s/wal", local_etcd_data_path(setup)));
}

/* systemctl prints NAME=value. */
static const char *unit_property(struct setup *setup, const char *name)
{
	const char *line = units_command(
		setup, "show", arena_printf(setup->arena, "--property=%s", name), ETCD_UNIT);
	const char *equals = line ? strchrnul(line, '=') : NULL;

	return equals ? equals + !!*equals : NULL;
}

bool local_etcd_inspect_unit(struct setup *setup, gid_t *group)
{
	const char *settings = setup_path(setup, LOCAL_ETCD_SETTINGS);
	const char *files = unit_property(setup, "EnvironmentFiles");
	const char *name = files ? unit_property(setup, "User") : NULL;
	const struct passwd *user;

	if (!name)
		return false;
	if (!strstr(files, settings))
		return setup_refuse(setup, ETCD_UNIT " is not installed, or does not read %s",
				    settings);
	user = getpwnam(name);
	if (!user)
		return setup_refuse(setup, "there is no user \"%s\"; install etcd-server", name);
	*group = user->pw_gid;
	return true;
}

static const char *tls_settings(struct setup *setup, const char *prefix)
{
	return arena_printf(setup->arena,
			    "%s_CLIENT_CERT_AUTH=true\n%s_TRUSTED_CA_FILE=%s\n"
			    "%s_CERT_FILE=%s\n%s_KEY_FILE=%s\n",
			    prefix, prefix, setup_path(setup, PKI_CA_CERT), prefix,
			    setup_path(setup, PKI_ETCD_CERT), prefix,
			    setup_path(setup, PKI_ETCD_KEY));
}

/* @others is ",NAME=URL" for each other member. etcd reads it and @state only if it has no data. */
static bool write_settings(struct setup *setup, const struct membership *membership,
			   const char *state, const char *others)
{
	struct arena *arena = setup->arena;
	const char *endpoint = local_etcd_endpoint(arena, membership->address);
	const char *url = local_etcd_peer_url(arena, membership->address);
	const char *text = arena_printf(
		arena,
		"# etlm rewrites this file. Other settings belong in a drop-in for " ETCD_UNIT ".\n"
		"ETCD_NAME=%s\n"
		"ETCD_DATA_DIR=%s\n"
		"ETCD_LISTEN_CLIENT_URLS=https://%s\n"
		"ETCD_ADVERTISE_CLIENT_URLS=https://%s\n"
		"ETCD_LISTEN_PEER_URLS=%s\n"
		"ETCD_INITIAL_ADVERTISE_PEER_URLS=%s\n"
		"ETCD_INITIAL_CLUSTER=%s=%s%s\n"
		"ETCD_INITIAL_CLUSTER_STATE=%s\n"
		"ETCD_INITIAL_CLUSTER_TOKEN=%s\n"
		"%s%s"
		"# A node with several addresses may call from another than its certificate's.\n"
		"ETCD_EXPERIMENTAL_PEER_SKIP_CLIENT_SAN_VERIFICATION=true\n"
		"ETCD_ENABLE_GRPC_GATEWAY=false\n"
		"ETCD_PRE_VOTE=true\n"
		"# etcd keeps this many commits, and 5000 more, in memory.\n"
		"ETCD_SNAPSHOT_COUNT=1000\n"
		"ETCD_QUOTA_BACKEND_BYTES=%llu\n"
		"ETCD_LOGGER=zap\n",
		membership->node, data_folder(setup), endpoint, endpoint, url, url,
		membership->node, url, others, state, membership->uuid, tls_settings(setup, "ETCD"),
		tls_settings(setup, "ETCD_PEER"),
		(unsigned long long)setup->invocation->config.quota_mib << 20);

	return store_write(setup, setup_path(setup, LOCAL_ETCD_SETTINGS), text, PERMISSIONS(0644));
}

/* etcd matches members by their URLs, so their ids will do as names. */
static const char *list_others(struct arena *arena, const struct ensemble *ensemble)
{
	const struct peer *own = ensemble_find_own(ensemble);
	const char *others = "";

	for (const struct peer *peer = ensemble->peers; peer < ensemble->peers + ensemble->count;
	     peer++)
		if (peer != own)
			others = arena_printf(arena, "%s,%s=%s", others, peer->id, peer->url);
	return others;
}

/* Returns its id. The unit is up before etcd serves, and stays up if etcd fails again and again. */
static const char *start(struct setup *setup, const struct membership *membership)
{
	const char *endpoint = local_etcd_endpoint(setup->arena, membership->address);
	struct peer_status status = { 0 };

	if (!units_start(setup, ETCD_UNIT))
		return NULL;
	while (!ensemble_ask_status(setup, endpoint, &status)) {
		setup_fail(setup, "%s; see \"journalctl -u " ETCD_UNIT "\"", setup->error);
		if (!setup_may_retry(setup))
			return NULL;
	}
	return status.id;
}

const char *local_etcd_bootstrap(struct setup *setup, const struct membership *membership,
				 const struct ensemble *ensemble)
{
	if (!write_settings(setup, membership, ensemble ? "existing" : "new",
			    ensemble ? list_others(setup->arena, ensemble) : ""))
		return NULL;
	return start(setup, membership);
}

bool local_etcd_settle(struct setup *setup, struct membership *membership, const char *id)
{
	membership->member = id;
	return write_settings(setup, membership, "existing", "") &&
	       membership_save(setup, membership) &&
	       units_command(setup, "enable", NULL, ETCD_UNIT);
}

bool local_etcd_resume(struct setup *setup, struct membership *membership)
{
	return local_etcd_settle(setup, membership, membership->member) && start(setup, membership);
}

bool local_etcd_discard(struct setup *setup, struct membership *membership)
{
	const char *settings = setup_path(setup, LOCAL_ETCD_SETTINGS);
	const char *data = local_etcd_data_path(setup);

	if (!*membership->member && !store_has(settings) && !store_has(data))
		return true;
	membership->member = "";
	return membership_save(setup, membership) && units_disable_and_stop(setup, ETCD_UNIT) &&
	       store_remove(setup, settings) && store_remove(setup, data);
}
