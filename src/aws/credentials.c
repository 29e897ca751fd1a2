// SPDX-License-Identifier: Apache-2.0
#include "aws/credentials.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "aws/metadata.h"

#define ROLES_PATH "iam/security-credentials/"

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static const char *field(struct arena *arena, const json_t *object, const char *name)
{
	const char *value = json_string_value(json_object_get(object, name));

	return value ? arena_copy(arena, value, strlen(value)) : NULL;
}

static int credentials_of_role(struct attempt *attempt, const char *url,
			       struct credentials *credentials)
{
	struct arena *arena = attempt->arena;
	const char *role, *text;
	json_t *object;
	int error = metadata_get(attempt, url, ROLES_PATH, &role);

	if (error)
		return error;
	role = arena_printf(arena, ROLES_PATH "%.*s", (int)strcspn(role, "\r\n"), role);
	error = metadata_get(attempt, url, role, &text);
	if (error)
		return error;
	object = json_loads(text, 0, NULL);
	credentials->key_id = field(arena, object, "AccessKeyId");
	credentials->secret = field(arena, object, "SecretAccessKey");
	credentials->token = field(arena, object, "Token");
	json_decref(object);
	return 0;
}

int credentials_find(struct attempt *attempt, const char *metadata_url,
		     struct credentials *credentials)
{
	int error = 0;

	*credentials = (struct credentials){ variable("AWS_ACCESS_KEY_ID"),
					     variable("AWS_SECRET_ACCESS_KEY"),
					     variable("AWS_SESSION_TOKEN") };
	if (!credentials->key_id && metadata_url)
		error = credentials_of_role(attempt, metadata_url, credentials);
	if (!error && (!aws_is_name(credentials->key_id) || !credentials->secret))
		return attempt_fail(attempt, -ENOKEY,
				    "no usable credentials; set AWS_ACCESS_KEY_ID and "
				    "AWS_SECRET_ACCESS_KEY, or metadata_url and an instance role");
	return error;
}
