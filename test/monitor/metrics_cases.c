// SPDX-License-Identifier: Apache-2.0
/* The Prometheus endpoint on a loopback port, and the rules and the dashboard that read it. */
#include <jansson.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "daemon/exporter.h"
#include "monitor/cases.h"
#include "monitor/rig.h"
#include "sim/client.h"

#define TEXT(...) arena_printf(workspace.arena, __VA_ARGS__)
#define RULES_PATH SOURCE_PATH "/etc/monitoring/alerts.yml"
#define RULE_TESTS_PATH SOURCE_PATH "/test/monitor/alerts_test.yml"
#define DASHBOARD_PATH SOURCE_PATH "/etc/monitoring/dashboard.json"
#define GET "GET /metrics HTTP/1.1\r\nHost: n1\r\n\r\n"
#define PAGE_BYTES 65536
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz_"

static struct listen_address address;
static struct exporter *exporter;
static int occupant; /* holds the port, so that no other program takes it */
static unsigned warnings;

static void count_warnings(enum log_level level, const char *line)
{
	(void)level;
	warnings += strstr(line, "cannot serve metrics") && strstr(line, "Address already in use");
}

static void setup(void)
{
	socklen_t size = sizeof(address.v4);

	log_set_sink(count_warnings, LOG_WARNING);
	rig_setup();
	rig_found_cluster();
	rig_start_daemon();
	address = (struct listen_address){
		"loopback", .v4 = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } }
	};
	occupant = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	ck_assert(!setsockopt(occupant, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	ck_assert(!bind(occupant, &address.any, size));
	ck_assert(!getsockname(occupant, &address.any, &size));
	exporter = exporter_open(&rig.loop, &address, reactor_node(rig.reactor), &rig.options);
}

static void teardown(void)
{
	exporter_close(exporter);
	close(occupant);
	rig_teardown();
}

/* Turns the loop until the server listens. */
static int send_request(const char *request)
{
	for (;; rig_turn()) {
		int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

		if (!connect(fd, &address.any, sizeof(address.v4))) {
			send(fd, request, strlen(request), MSG_NOSIGNAL);
			return fd;
		}
		close(fd);
	}
}

/* The loop does not turn meanwhile. */
static const char *read_all(int fd)
{
	static char text[PAGE_BYTES];
	size_t size = 0;

	for (ssize_t more; (more = read(fd, text + size, sizeof(text) - 1 - size)) > 0;)
		size += more;
	close(fd);
	text[size] = '\0';
	return text;
}

static const char *scrape_until(const char *part)
{
	for (;;) {
		const char *reply = read_all(send_request(GET));

		if (strstr(reply, part))
			return TEXT("%s", strstr(reply, "\r\n\r\n") + 4);
		for (int i = 0; i < 10; i++)
			rig_turn();
	}
}

static double value_of(const char *page, const char *series)
{
	const char *line = strstr(page, TEXT("\n%s ", series));

	ck_assert_msg(line, "no %s", series);
	return strtod(line + 1 + strlen(series), NULL);
}

static void promtool(const char *const *argv, const char *input)
{
	const char *cache = getenv("ETLM_CACHE");
	const char *path = TEXT("%s/prometheus/usr/bin/promtool",
				cache && *cache ? cache : "/var/cache/etlm-lab");
	int in = memfd_create("in", MFD_CLOEXEC), out = memfd_create("out", MFD_CLOEXEC), status;
	posix_spawn_file_actions_t actions;
	pid_t pid;

	ck_assert_int_eq(pwrite(in, input, strlen(input), 0), (ssize_t)strlen(input));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDERR_FILENO);
	ck_assert_int_eq(posix_spawn(&pid, path, &actions, NULL, (char *const *)argv, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	ck_assert_int_eq(waitpid(pid, &status, 0), pid);
	close(in);
	lseek(out, 0, SEEK_SET);
	input = read_all(out);
	ck_assert_msg(!status, "promtool says:\n%.3000s", input);
}

static const char *read_file(const char *path)
{
	FILE *file = fopen(path, "re");
	const char *text;

	ck_assert_msg(file, "no %s", path);
	text = TEXT("%s", read_all(dup(fileno(file))));
	fclose(file);
	return text;
}

static void assert_names_only_metrics_of(const char *page, const char *path)
{
	const char *name = read_file(path);
	unsigned count = 0;

	for (; (name = strstr(name, "etlm_")); name++, count++) {
		int size = (int)strspn(name, NAME_LETTERS);

		ck_assert_msg(strstr(page, TEXT("\n%.*s ", size, name)) ||
				      strstr(page, TEXT("\n%.*s{", size, name)) ||
				      strstr(page, TEXT("# TYPE %.*s ", size, name)),
			      "%s names %.*s", path, size, name);
	}
	ck_assert_uint_gt(count, 10);
}

START_TEST(figures_follow_the_node_and_are_all_that_the_shipped_files_name)
{
	static struct resource rgrp = { .name = { ETLM_RGRP, 1 } };
	const char *page, *manual = read_file(SOURCE_PATH "/docs/monitoring.md");

	rig_mount("home");
	ck_assert_int_eq(client_lock(client_of(&rgrp, 0), rig.kernel.spaces, ETLM_EX, 0), 0);
	while (client_of(&rgrp, 0)->busy)
		rig_turn();
	rig_lose_peer();
	while (!node_status(reactor_node(rig.reactor)).fence_failures)
		rig_turn();
	scrape_until("\netlm_etcd_used_bytes ");
	do
		page = scrape_until("\netlm_recovery_age_seconds{volume=\"home\",peer=\"n2\"} ");
	while (value_of(page, "etlm_fence_failures_total") == 0);

	promtool(WORDS("promtool", "check", "metrics"), page);
	ck_assert(value_of(page, "etlm_registered") == 1 && value_of(page, "etlm_blocked") == 0);
	ck_assert(value_of(page, "etlm_volume_mounted{volume=\"home\"}") == 1);
	ck_assert(value_of(page, "etlm_lock_requests_total") == 1);
	ck_assert(value_of(page, "etlm_etcd_quota_bytes") == 1 << 30);
	ck_assert(value_of(page, "etlm_commit_duration_seconds_count") >= 2);
	ck_assert(value_of(page, "etlm_commit_duration_seconds_count") ==
		  value_of(page, "etlm_commit_duration_seconds_bucket{le=\"+Inf\"}"));

	assert_names_only_metrics_of(page, RULES_PATH);
	assert_names_only_metrics_of(page, DASHBOARD_PATH);
	assert_names_only_metrics_of(page, SOURCE_PATH "/docs/monitoring.md");
	for (const char *name = page; (name = strstr(name, "# TYPE ")); name++)
		assert_contains(manual,
				TEXT("`%.*s", (int)strspn(name + 7, NAME_LETTERS), name + 7));

	etcd_cluster_kill(rig.etcd, 0);
	scrape_until("\netlm_blocked 1\n");
}
END_TEST

START_TEST(odd_volume_names_stay_text_and_no_series_comes_twice)
{
	static const char series[] = "\netlm_volume_mounted{volume=\"a\\\"} 1?x{\\\\??\"} 0\n";
	const char *page;

	/* Both are refused, and stay for as long as the kernel does not report the end. */
	sim_kernel_mount(&rig.kernel, "c", "a\"} 1\nx{\\\xff\x1b");
	sim_kernel_mount(&rig.kernel, "c", "a\"} 1\rx{\\\xfe\x01");
	rig.kernel_is_deaf = true;
	page = scrape_until(series);
	promtool(WORDS("promtool", "check", "metrics"), page);
	ck_assert_ptr_null(strstr(strstr(page, series) + 1, series));
}
END_TEST

START_TEST(port_in_use_is_one_warning_and_is_tried_again)
{
	uint64_t until_ms;

	ck_assert(!listen(occupant, 1));
	rig_mount("home");
	for (until_ms = uv_now(&rig.loop) + 1100; uv_now(&rig.loop) < until_ms;)
		rig_turn();
	ck_assert_uint_eq(warnings, 1);
	ck_assert(!shutdown(occupant, SHUT_RD));
	scrape_until("\netlm_registered 1\n");
}
END_TEST

START_TEST(bad_clients_are_turned_away_and_hold_up_no_mount)
{
	int idlers[2 * EXPORTER_MAX_CLIENTS_PER_ADDRESS];

	assert_contains(read_all(send_request("GET / HTTP/1.0\r\n\r\n")), " 404 ");
	assert_contains(read_all(send_request("POST /metrics HTTP/1.1\r\nHost: n1\r\n"
					      "Content-Length: 999999999999\r\n\r\n")),
			" 405 ");
	ck_assert_ptr_null(strstr(read_all(send_request("\x16\x03\xff\r\n\r\n")), "etlm_"));
	ck_assert_ptr_null(strstr(
		read_all(send_request(TEXT("GET /metrics HTTP/1.0\r\nA: %32768s\r\n\r\n", "a"))),
		"etlm_"));

	for (size_t i = 0; i < ARRAY_SIZE(idlers); i++)
		idlers[i] = send_request("GET /metr");
	rig_mount("home");
	/* There is room for this once the server has hung up on the idlers. */
	scrape_until("\netlm_volume_mounted{volume=\"home\"} 1\n");
	for (size_t i = 0; i < ARRAY_SIZE(idlers); i++)
		close(idlers[i]);
}
END_TEST

START_TEST(stalled_daemon_still_answers_and_shows_its_age)
{
	scrape_until("etlm_info{cluster=\"c\",node=\"n1\",version=\"" ETLM_VERSION "\"} 1\n");
	uv_sleep(1200);
	ck_assert(value_of(read_all(send_request(GET)), "etlm_metrics_age_seconds") >= 1.2);
}
END_TEST

START_TEST(rules_pass_their_tests_and_the_dashboards_queries_parse)
{
	json_t *dashboard = json_load_file(DASHBOARD_PATH, JSON_REJECT_DUPLICATES, NULL);
	const char *rules = "groups:\n- name: dashboard\n  rules:\n";
	const char *path = TEXT("%s/queries.yml", workspace.folder);
	json_t *panel, *target;
	size_t i, j;

	promtool(WORDS("promtool", "check", "rules", "--lint-fatal", (RULES_PATH)), "");
	promtool(WORDS("promtool", "test", "rules", (RULE_TESTS_PATH)), "");

	ck_assert_uint_gt(json_array_size(json_object_get(dashboard, "panels")), 0);
	json_array_foreach(json_object_get(dashboard, "panels"), i, panel) {
		json_array_foreach(json_object_get(panel, "targets"), j, target) {
			char *query =
				TEXT("%s", json_string_value(json_object_get(target, "expr")));

			/* Grafana fills this in. */
			for (char *range; (range = strstr(query, "$__rate_interval"));)
				query = TEXT("%.*s1m%s", (int)(range - query), query,
					     strchr(range, ']'));
			rules = TEXT("%s  - record: query_%zu_%zu\n    expr: '%s'\n", rules, i, j,
				     query);
		}
	}
	json_decref(dashboard);
	workspace_write(path, rules);
	promtool(WORDS("promtool", "check", "rules", path), "");
}
END_TEST

TCase *metrics_cases(void)
{
	TCase *tcase = tcase_create("metrics");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase, figures_follow_the_node_and_are_all_that_the_shipped_files_name);
	tcase_add_test(tcase, odd_volume_names_stay_text_and_no_series_comes_twice);
	tcase_add_test(tcase, port_in_use_is_one_warning_and_is_tried_again);
	tcase_add_test(tcase, bad_clients_are_turned_away_and_hold_up_no_mount);
	tcase_add_test(tcase, stalled_daemon_still_answers_and_shows_its_age);
	tcase_add_test(tcase, rules_pass_their_tests_and_the_dashboards_queries_parse);
	return tcase;
}
