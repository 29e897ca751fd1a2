// SPDX-License-Identifier: Apache-2.0
#include "aws/metadata.h"

#include <errno.h>
#include <string.h>

#include "aws/http.h"

static int metadata_ask(struct attempt *attempt, const char *method, const char *url,
			const char *path, const char *header, const char **value)
{
	const struct http_request request = {
		.label = "metadata service",
		.method = method,
		.url = arena_printf(attempt->arena, "%s%slatest/%s", url,
				    *url && url[strlen(url) - 1] == '/' ? "" : "/", path),
		.header = header,
	};
	struct http_reply reply;
	int error = http_send(attempt, &request, &reply);

	if (error)
		return error;
	if (reply.status != HTTP_OK)
		return attempt_fail(attempt, -ENODATA, "metadata service: HTTP %ld for %s",
				    reply.status, path);
	*value = reply.body;
	return 0;
}

int metadata_get(struct attempt *attempt, const char *url, const char *path, const char **value)
{
	const char *token = NULL;
	int error = metadata_ask(attempt, "PUT", url, "api/token",
				 "X-aws-ec2-metadata-token-ttl-seconds: 600", &token);

	if (error)
		return error;
	return metadata_ask(attempt, "GET", url, arena_printf(attempt->arena, "meta-data/%s", path),
			    http_header(attempt->arena, "X-aws-ec2-metadata-token", token), value);
}
