// SPDX-License-Identifier: Apache-2.0
#include "fence/host.h"

#include <ctype.h>

#include "base/must.h"
#include "fence/files.h"

static const struct fence_host this_machine = { "/sys", &kernel_disk_io, &kernel_watchdog_io };

struct fencer *fencer_open(uv_loop_t *loop, const struct config *config,
			   const struct identity *self)
{
	return fencer_open_on(&this_machine, loop, config, self);
}

static bool is_uuid(const char *text)
{
	for (const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"; *shape; shape++, text++) {
		if (*shape == '-' ? *text != '-' : !isxdigit((unsigned char)*text))
			return false;
	}
	return !*text;
}

/* What firmware says when its maker filled nothing in. */
static bool is_placeholder(const char *uuid)
{
	static const char *const samples[] = {
		"03000200-0400-0500-0006-000700080009", "00020003-0004-0005-0006-000700080009",
		"12345678-1234-5678-90ab-cddeefaabbcc", "78563412-3412-7856-90ab-cddeefaabbcc",
		"01234567-8910-1112-1314-151617181920", "01234567-89ab-cdef-0123-456789abcdef",
		"4c4c4544-0000-2010-8020-80c04f202020",
	};
	size_t different_digits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		if (strcmp(uuid, samples[i]) == 0)
			return true;
	}
	for (const char *digit = "0123456789abcdef"; *digit; digit++)
		different_digits += strchr(uuid, *digit) != NULL;
	return different_digits <= 3;
}

void machine_id_read_on(const struct fence_host *host, char machine[UUID_TEXT_BYTES])
{
	char text[UUID_TEXT_BYTES + 1];

	file_read(PATH("%s/class/dmi/id/product_uuid", host->sysfs), text, sizeof(text));
	for (char *letter = text; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	machine[0] = '\0';
	if (is_uuid(text) && !is_placeholder(text))
		memcpy(machine, text, UUID_TEXT_BYTES);
}

void machine_id_read(char machine[UUID_TEXT_BYTES])
{
	machine_id_read_on(&this_machine, machine);
}
