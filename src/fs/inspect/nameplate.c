// SPDX-License-Identifier: Apache-2.0
#include "fs/inspect/nameplate.h"

#include <errno.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "etcd/scan.h"
#include "fence/files.h"

#define NAMEPLATE(folder, device) PATH("%s/mount@%u:%u", folder, major(device), minor(device))

int nameplate_write(const char *folder, dev_t device, const char *volume, const char *node)
{
	FILE *note = fopen(NAMEPLATE(folder, device), "we");

	if (!note)
		return -errno;
	fprintf(note, "%s %s\n", volume, node);
	return fclose(note) ? -errno : 0;
}

bool nameplate_read(const char *folder, dev_t device, struct nameplate *plate)
{
	char text[sizeof(*plate) + 1];
	struct scan scan;

	file_read(NAMEPLATE(folder, device), text, sizeof(text));
	scan = (struct scan){ text, text + strlen(text), false };
	scan_name(&scan, plate->volume, sizeof(plate->volume));
	scan_expect(&scan, " ");
	scan_name(&scan, plate->node.text, sizeof(plate->node.text));
	return scan_finished(&scan);
}
