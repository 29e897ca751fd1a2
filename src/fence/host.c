// SPDX-License-Identifier: Apache-2.0
#include "fence/host.h"

#include <ctype.h>

#include "base/must.h"
#include "fence/files.h"

const struct fence_host this_machine = { .sysfs = "/sys",
					 .disk = &kernel_disk_io,
					 .watchdog = &kernel_watchdog_io,
					 .mountinfo = "/proc/self/mountinfo" };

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
		"4c4c4544-0000-2010-8020-80c04f202020", "00010203-0405-0607-0809-0a0b0c0d0e0f",
		"07090201-0103-0301-0807-060504030201", "11111111-2222-3333-4444-555555555555",
		"890e2d14-cacd-45d1-ae66-bc80e8bfeb0f", "8e275844-178f-44a8-aceb-a7d7e5178c63",
		"dc698397-fa54-4cf2-82c8-b1b5307a6a7f",
	};
	size_t different_digits = 0;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		if (strcmp(uuid, samples[i]) == 0)
			return true;
	}
	for (const char *digit = "0123456789abcdef"; *digit; digit++)
		different_digits += strchr(uuid, *digit) != NULL;
	return different_digits <= 3 || strstr(uuid, "-ffff-ffff-ffff-ffffffffffff");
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
