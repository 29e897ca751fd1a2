// SPDX-License-Identifier: Apache-2.0
#include "aws/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

#define MAX_BODY_BYTES ((size_t)256 * 1024)
#define FIRST_BACKOFF_MS 250
#define MAX_BACKOFF_MS 4000
#define TOO_MANY_REQUESTS 429
#define SERVER_ERROR 500

struct body {
	size_t size;
	char data[MAX_BODY_BYTES];
};

static void start_curl(void)
{
	ASSERT(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
}

static size_t body_append(const char *data, size_t size, size_t count, void *arg)
{
	struct body *body = arg;

	size *= count;
	if (size > sizeof(body->data) - body->size)
		return CURL_WRITEFUNC_ERROR;
	memcpy(body->data + body->size, data, size);
	body->size += size;
	return size;
}

static CURL *transfer_new(const struct attempt *attempt, const struct http_request *request)
{
	CURL *transfer = curl_easy_init();

	ASSERT(transfer);
	curl_easy_setopt(transfer, CURLOPT_URL, request->url);
	curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(transfer, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(transfer, CURLOPT_PROXY, "");
	curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
	/* Otherwise giving up waits for a name lookup that hangs. */
	curl_easy_setopt(transfer, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS, (long)attempt->request_ms);
	curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, body_append);
	if (request->form)
		curl_easy_setopt(transfer, CURLOPT_POSTFIELDS, request->form);
	if (request->scope) {
		curl_easy_setopt(transfer, CURLOPT_AWS_SIGV4, request->scope);
		curl_easy_setopt(transfer, CURLOPT_USERNAME, request->key_id);
		curl_easy_setopt(transfer, CURLOPT_PASSWORD, request->secret);
	}
	return transfer;
}

/* curl_easy_perform() could take more than a second to notice that the attempt is over. */
static CURLcode transfer_run(const struct attempt *attempt, CURL *transfer)
{
	CURLM *multi = curl_multi_init();
	const CURLMsg *done;
	CURLcode result;
	int left;

	ASSERT(multi);
	curl_multi_add_handle(multi, transfer);
	while (!attempt_is_over(attempt) && !curl_multi_perform(multi, &left) && left)
		curl_multi_poll(multi, NULL, 0, ATTEMPT_TICK_MS, NULL);
	done = curl_multi_info_read(multi, &left);
	result = done ? done->data.result : CURLE_OPERATION_TIMEDOUT;
	curl_multi_remove_handle(multi, transfer);
	curl_multi_cleanup(multi);
	return result;
}

static CURLcode http_send_once(struct attempt *attempt, const struct http_request *request,
			       struct http_reply *reply)
{
	struct curl_slist *headers =
		request->header ? curl_slist_append(NULL, request->header) : NULL;
	struct body *body = must_calloc(1, sizeof(*body));
	CURL *transfer = transfer_new(attempt, request);
	CURLcode result;

	curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(transfer, CURLOPT_WRITEDATA, body);
	result = transfer_run(attempt, transfer);
	curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &reply->status);
	reply->body = arena_copy(attempt->arena, body->data, result ? 0 : body->size);
	curl_easy_cleanup(transfer);
	curl_slist_free_all(headers);
	free(body);
	return result;
}

int http_send(struct attempt *attempt, const struct http_request *request, struct http_reply *reply)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	unsigned backoff_ms = FIRST_BACKOFF_MS;

	pthread_once(&once, start_curl);
	for (;;) {
		CURLcode result = http_send_once(attempt, request, reply);

		if (!result && reply->status != TOO_MANY_REQUESTS && reply->status < SERVER_ERROR)
			return 0;
		/* A request that the deadline cut short says less than the failure before it. */
		if (!result)
			attempt_fail(attempt, 0, "%s: HTTP %ld", request->label, reply->status);
		else if (!attempt_is_over(attempt))
			attempt_fail(attempt, 0, "%s: %s", request->label,
				     curl_easy_strerror(result));
		if (!attempt_pause(attempt, backoff_ms))
			return -ETIMEDOUT;
		if (backoff_ms < MAX_BACKOFF_MS)
			backoff_ms *= 2;
	}
}

const char *http_header(struct arena *arena, const char *name, const char *value)
{
	return arena_printf(arena, "%s: %.*s", name, (int)strcspn(value, "\r\n"), value);
}

const char *http_escape(struct arena *arena, const char *text)
{
	char *escaped = curl_easy_escape(NULL, text, 0);
	const char *copy;

	ASSERT(escaped);
	copy = arena_copy(arena, escaped, strlen(escaped));
	curl_free(escaped);
	return copy;
}
