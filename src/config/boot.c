// SPDX-License-Identifier: Apache-2.0
#include "config/boot.h"

#include <stdio.h>

bool boot_id_read(char boot[UUID_TEXT_BYTES])
{
	FILE *file = fopen(BOOT_ID_PATH, "re");
	bool found = file && fgets(boot, UUID_TEXT_BYTES, file);

	if (file)
		fclose(file);
	return found;
}
