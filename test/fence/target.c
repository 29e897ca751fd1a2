// SPDX-License-Identifier: Apache-2.0
#include "fence/target.h"

#include <errno.h>
#include <unistd.h>
#include <uv.h>

struct target_disk target[TARGET_DISKS];

static atomic_bool hung;

#define DISK(path) (&target[(path)[3] - '0'])
#define OF_PATH(field, path) (DISK(path)->field[(path)[2] - 'a'][(path)[4] - '0'])

static int reach(const char *path)
{
	while (hung || OF_PATH(hangs, path))
		pause();
	if (DISK(path)->unsupported)
		return -EOPNOTSUPP;
	return OF_PATH(down, path) ? -EIO : 0;
}

static int begin_change(const char *path, uint64_t key)
{
	int status = reach(path);

	DISK(path)->changes++;
	return !status && OF_PATH(keys, path) != key ? -EIO : status;
}

static void describe(const struct target_disk *disk, struct disk_report *report)
{
	*report = (struct disk_report){ .reservation = disk->reservation };
	for (int machine = 0; machine < TARGET_MACHINES; machine++) {
		for (int path = 0; path < TARGET_PATHS; path++) {
			if (disk->keys[machine][path])
				report->keys[report->key_count++] = disk->keys[machine][path];
		}
	}
}

static int read_report(const char *path, unsigned timeout_ms, struct disk_report *report)
{
	int status = reach(path);

	DISK(path)->timeout_ms = timeout_ms;
	if (!status)
		describe(DISK(path), report);
	return status;
}

static int add_key(const char *path, uint64_t key)
{
	int status = begin_change(path, OF_PATH(keys, path));

	if (!status)
		OF_PATH(keys, path) = key;
	return status;
}

static int remove_key(const char *path, uint64_t key)
{
	int status = begin_change(path, key);
	struct disk_report left;

	if (status)
		return status;
	OF_PATH(keys, path) = 0;
	describe(DISK(path), &left);
	if (!left.key_count)
		DISK(path)->reservation = RESERVED_FOR_NOBODY;
	return 0;
}

static int reserve(const char *path, uint64_t key)
{
	int status = begin_change(path, key);

	if (status || DISK(path)->reservation == RESERVED_OTHERWISE)
		return -EIO;
	DISK(path)->reservation = RESERVED_FOR_REGISTRANTS;
	return 0;
}

static int preempt(const char *path, uint64_t key, uint64_t victim)
{
	struct target_disk *disk = DISK(path);
	int status = begin_change(path, key);

	if (status || disk->ignores_preemption)
		return status;
	status = -EIO;
	for (int machine = 0; machine < TARGET_MACHINES; machine++) {
		for (int i = 0; i < TARGET_PATHS; i++) {
			if (disk->keys[machine][i] == victim) {
				disk->keys[machine][i] = 0;
				status = 0;
			}
		}
	}
	disk->draining = true;
	while (disk->slow_to_drain)
		uv_sleep(5);
	disk->draining = false;
	return disk->loses_answers ? -EIO : status;
}

const struct disk_io target_io = { read_report, add_key, remove_key, reserve, preempt };

bool target_lets_write(const char *path)
{
	return DISK(path)->reservation == RESERVED_FOR_NOBODY || OF_PATH(keys, path);
}

void target_hang(void)
{
	hung = true;
}
