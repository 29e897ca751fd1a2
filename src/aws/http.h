/* SPDX-License-Identifier: Apache-2.0 */
/* One HTTP request through libcurl, with no proxy and no redirection. */
#ifndef ETLM_AWS_HTTP_H
#define ETLM_AWS_HTTP_H

#include "aws/attempt.h"

#define HTTP_OK 200

struct http_request {
	const char *label; /* names it in a failure */
	const char *method, *url;
	const char *header; /* "Name: value", or NULL */
	const char *form;   /* or NULL */
	/* With a scope, "aws:amz:REGION:SERVICE", the request gets a version 4 signature. */
	const char *scope, *key_id, *secret;
};

struct http_reply {
	long status;
	const char *body; /* in the attempt's arena */
};

/*
 * Returns 0 with a reply. It repeats the request, backing off, while there is no reply or one
 * that says the server is busy or broken, and returns -ETIMEDOUT once the attempt is over.
 */
int http_send(struct attempt *attempt, const struct http_request *request,
	      struct http_reply *reply);

/* @value ends at its first line break, so that it cannot add a header of its own. */
const char *http_header(struct arena *arena, const char *name, const char *value);
/* @text as a value in a form. */
const char *http_escape(struct arena *arena, const char *text);

#endif
