// SPDX-License-Identifier: Apache-2.0
#include "secure/role.h"

#include <check.h>
#include <stdio.h>
#include <string.h>

#define MAX_WORDS 16

static void run_command(struct etcd_cluster *cluster, char *line, const char *keys)
{
	const char *args[MAX_WORDS] = { 0 }, *input = "", *word;

	for (size_t count = 0; (word = strsep(&line, " \n")) && *word; count++) {
		if (!strcmp(word, "<")) {
			input = ROLE_PASSWORD "\n";
			break;
		}
		ck_assert_uint_lt(count + 1, MAX_WORDS);
		args[count] = strcmp(word, "/etlm/mycluster/") == 0 ? keys : word;
	}
	etcd_cluster_ctl(cluster, args + 1, input, strlen(input));
}

void role_enforce(struct etcd_cluster *cluster, const char *keys)
{
	FILE *manual = fopen(MANUAL_PATH, "re");
	unsigned commands = 0;
	char line[BUFSIZ];

	ck_assert_ptr_nonnull(manual);
	while (fgets(line, sizeof(line), manual) && strcmp(line, "## The role\n") != 0)
		continue;
	while (fgets(line, sizeof(line), manual) && strcmp(line, "```\n") != 0) {
		if (strstr(line, "etcdctl ") == line) {
			run_command(cluster, line, keys);
			commands++;
		}
	}
	fclose(manual);
	ck_assert_msg(commands, "the manual has no commands under \"The role\"");
	etcd_cluster_ctl(cluster, (const char *[]){ "user", "add", "root:root", NULL }, NULL, 0);
	etcd_cluster_ctl(cluster, (const char *[]){ "auth", "enable", NULL }, NULL, 0);
}
