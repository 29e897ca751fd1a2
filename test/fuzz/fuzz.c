// SPDX-License-Identifier: Apache-2.0
/* libFuzzer's way in. $FUZZ_TARGET names the target, so that one program serves them all. */
#include "fuzz/fuzz.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define REVISION 1000

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static fuzz_fn *target;

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct {
		const char *name;
		fuzz_fn *run;
	} targets[] = {
		{ "config", fuzz_config },	   { "control", fuzz_control },
		{ "fs_keys", fuzz_fs_keys },	   { "inquiry", fuzz_inquiry },
		{ "invitation", fuzz_invitation }, { "keys", fuzz_keys },
		{ "label", fuzz_label },	   { "lock_dumps", fuzz_lock_dumps },
		{ "netlink", fuzz_netlink },	   { "replies", fuzz_replies },
	};
	const char *name = getenv("FUZZ_TARGET");

	(void)argc;
	(void)argv;
	for (size_t i = 0; name && i < ARRAY_SIZE(targets); i++)
		if (strcmp(name, targets[i].name) == 0)
			target = targets[i].run;
	if (!target) {
		fprintf(stderr, "set FUZZ_TARGET to the name of a folder in test/fuzz/seeds\n");
		exit(2);
	}
	json_object_seed(1);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct arena *arena = arena_new();

	target(arena, arena_copy(arena, data, size), size);
	arena_free(arena);
	return 0;
}

void fuzz_same(const char *formatted, const char *accepted, size_t size)
{
	if (strlen(formatted) == size && memcmp(formatted, accepted, size) == 0)
		return;
	fprintf(stderr, "accepted:  %s\nformatted: %s\n", accepted, formatted);
	abort();
}

static const char *take_line(struct arena *arena, const char *prefix, const char **next,
			     const char *end, size_t *size)
{
	const char *start = *next, *newline = memchr(start, '\n', end - start);
	size_t length = (newline ? newline : end) - start;
	char *line;

	*next = newline ? newline + 1 : end;
	*size = strlen(prefix) + length;
	line = arena_alloc(arena, *size + 1);
	memcpy(stpcpy(line, prefix), start, length);
	return line;
}

void fuzz_each_kv(struct arena *arena, const char *prefix, const char *input, size_t size,
		  void (*take)(struct arena *arena, const struct etcd_kv *kv))
{
	for (const char *end = input + size; input < end;) {
		struct etcd_kv kv = { .revision = REVISION };

		kv.key = take_line(arena, prefix, &input, end, &kv.key_size);
		kv.deleted = input == end;
		kv.value = take_line(arena, "", &input, end, &kv.value_size);
		take(arena, &kv);
	}
}

const char *fuzz_file(const char *input, size_t size)
{
	static char path[32];
	static int fd;

	if (!*path) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	ASSERT(ftruncate(fd, 0) == 0 && pwrite(fd, input, size, 0) == (ssize_t)size);
	return path;
}
