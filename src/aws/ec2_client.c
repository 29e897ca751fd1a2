// SPDX-License-Identifier: Apache-2.0
#include "aws/ec2_client.h"

#include <errno.h>
#include <string.h>

#include "aws/http.h"
#include "aws/metadata.h"
#include "base/must.h"

struct ec2_service {
	const char *name, *version;
	const char *code_path; /* in a refusal */
};

static const char *domain_of(const char *region)
{
	static const struct {
		const char *regions, *domain;
	} partitions[] = {
		{ "cn-", "amazonaws.com.cn" },	  { "eusc-", "amazonaws.eu" },
		{ "us-iso-", "c2s.ic.gov" },	  { "us-isob-", "sc2s.sgov.gov" },
		{ "eu-isoe-", "cloud.adc-e.uk" }, { "us-isof-", "csp.hci.ic.gov" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(partitions); i++) {
		if (strstr(region, partitions[i].regions) == region)
			return partitions[i].domain;
	}
	return "amazonaws.com";
}

static int client_init(struct ec2_client *client, const char *metadata_url)
{
	struct attempt *attempt = client->attempt;
	const char *region = client->region;

	if (!region && metadata_url) {
		int error = metadata_get(attempt, metadata_url, "placement/region", &region);

		if (error)
			return error;
	}
	if (!region || !aws_is_name(region))
		return attempt_fail(attempt, -EINVAL,
				    "no valid region; set region or metadata_url");
	client->region = region;
	if (!client->url)
		client->url = arena_printf(attempt->arena, "https://%s.%s.%s/",
					   client->service->name, region, domain_of(region));
	return credentials_find(attempt, metadata_url, &client->credentials);
}

int ec2_client_init(struct ec2_client *client, struct attempt *attempt, const char *region,
		    const char *endpoint, const char *metadata_url)
{
	static const struct ec2_service ec2 = { "ec2", "2016-11-15", "Response/Errors/Error/Code" };

	*client = (struct ec2_client){ attempt, &ec2, region, endpoint, { 0 } };
	return client_init(client, metadata_url);
}

int ec2_client_init_auto_scaling(struct ec2_client *client, struct attempt *attempt,
				 const char *region, const char *endpoint, const char *metadata_url)
{
	static const struct ec2_service auto_scaling = { "autoscaling", "2011-01-01",
							 "ErrorResponse/Error/Code" };

	*client = (struct ec2_client){ attempt, &auto_scaling, region, endpoint, { 0 } };
	return client_init(client, metadata_url);
}

int ec2_client_call(const struct ec2_client *client, const char *action, const char *parameters,
		    struct ec2_reply *reply)
{
	const struct credentials *credentials = &client->credentials;
	struct attempt *attempt = client->attempt;
	struct arena *arena = attempt->arena;
	/* A form in the body, since some releases of libcurl sign a query string wrongly. */
	struct http_request request = {
		.label = action,
		.method = "POST",
		.url = client->url,
		.form = arena_printf(arena, "Action=%s&Version=%s&%s", action,
				     client->service->version, parameters),
		.scope =
			arena_printf(arena, "aws:amz:%s:%s", client->region, client->service->name),
		.key_id = credentials->key_id,
		.secret = credentials->secret,
	};
	const struct xml *document;
	struct http_reply http;
	const char *code;
	int error;

	*reply = (struct ec2_reply){ .refusal = "" };
	if (credentials->token)
		request.header = http_header(arena, "X-Amz-Security-Token", credentials->token);
	error = http_send(attempt, &request, &http);
	if (error)
		return error;
	document = xml_parse(arena, http.body);
	if (http.status == HTTP_OK)
		reply->result = xml_find(document, arena_printf(arena, "%sResponse", action));
	if (reply->result)
		return 0;

	/* Not the message, which may quote the request and so the token. */
	code = xml_text(document, client->service->code_path);
	if (!aws_is_name(code))
		return attempt_fail(attempt, -EBADMSG, "%s: unreadable reply, HTTP %ld", action,
				    http.status);
	reply->refusal = code;
	return attempt_fail(attempt, -EACCES, "%s: %s", action, code);
}
