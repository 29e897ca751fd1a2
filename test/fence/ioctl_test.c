// SPDX-License-Identifier: Apache-2.0
/* The calls to the kernel themselves. The linker puts stand-ins in place of open() and ioctl(). */
#include <endian.h>
#include <errno.h>
#include <linux/nvme_ioctl.h>
#include <linux/pr.h>
#include <linux/watchdog.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/must.h"
#include "fence/disk_io.h"
#include "fence/watchdog_io.h"
#include "support/suite.h"

#define NAMESPACE 7
#define NVME_CONFLICT 0x83
#define KEY 0x1122334455667788

enum { NVME_REGISTER, NVME_UNREGISTER, NVME_REPLACE };

/* What an NVMe controller knows of this host. */
static bool registered;
static uint64_t registered_key;

static struct watchdog_info dog;
static unsigned keepalives;

static int controller_register(unsigned action, bool ignores_key, uint64_t old, uint64_t new)
{
	if (action == NVME_REGISTER ? registered && registered_key != new
				    : !registered || (!ignores_key && registered_key != old))
		return NVME_CONFLICT;
	registered = action != NVME_UNREGISTER;
	registered_key = new;
	return 0;
}

/* As in kernels that never choose NVME_UNREGISTER. */
static int kernel_register(const struct pr_registration *request)
{
	return controller_register(request->old_key ? NVME_REPLACE : NVME_REGISTER,
				   request->flags & PR_FL_IGNORE_KEY, request->old_key,
				   request->new_key);
}

static int kernel_pass_through(const struct nvme_passthru_cmd *command)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel gets it. */
	const uint64_t *keys = (const uint64_t *)command->addr;

	ck_assert(command->opcode == 0x0d && command->nsid == NAMESPACE && command->data_len == 16);
	return controller_register(command->cdw10 & 7, command->cdw10 & 8, le64toh(keys[0]),
				   le64toh(keys[1]));
}

int fake_open(const char *path, int flags, ...);
int fake_ioctl(int fd, unsigned long request, ...);

int fake_open(const char *path, int flags, ...)
{
	(void)flags;
	return memfd_create(path, MFD_CLOEXEC);
}

int fake_ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *argument;

	(void)fd;
	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	if (request == NVME_IOCTL_ID)
		return NAMESPACE;
	if (request == NVME_IOCTL_IO_CMD)
		return kernel_pass_through(argument);
	if (request == IOC_PR_REGISTER)
		return kernel_register(argument);
	if (request == WDIOC_GETSUPPORT) {
		memcpy(argument, &dog, sizeof(dog));
		return 0;
	}
	if (request == WDIOC_KEEPALIVE && dog.options & WDIOF_KEEPALIVEPING) {
		keepalives++;
		return 0;
	}
	errno = EOPNOTSUPP;
	return -1;
}

START_TEST(nvme_host_is_no_registrant_once_its_key_is_removed)
{
	ck_assert_int_eq(kernel_disk_io.add_key("nvme0n1", KEY + 1), 0);
	ck_assert_int_eq(kernel_disk_io.add_key("nvme0n1", KEY), 0);
	ck_assert_int_eq(kernel_disk_io.remove_key("nvme0n1", KEY + 1), -EIO);
	ck_assert(registered && registered_key == KEY);
	ck_assert_int_eq(kernel_disk_io.remove_key("nvme0n1", KEY), 0);
	ck_assert(!registered);
}
END_TEST

static const struct watchdog_info unfit_dogs[] = {
	{ .options = WDIOF_KEEPALIVEPING },
	{ .options = WDIOF_KEEPALIVEPING | WDIOF_MAGICCLOSE, .identity = "Software Watchdog" },
	{ .options = WDIOF_KEEPALIVEPING | WDIOF_MAGICCLOSE | WDIOF_ALARMONLY },
};

START_TEST(watchdog_that_might_not_reset_is_refused)
{
	dog = unfit_dogs[_i];
	ck_assert_int_eq(kernel_watchdog_io.open("dog"), -EOPNOTSUPP);
}
END_TEST

START_TEST(watchdog_without_the_keepalive_call_is_fed_and_not_disarmed)
{
	char written[2] = "";
	int fd;

	dog.options = WDIOF_MAGICCLOSE;
	fd = kernel_watchdog_io.open("dog");
	ck_assert_int_ge(fd, 0);
	kernel_watchdog_io.feed(fd);
	ck_assert_int_eq(pread(fd, written, sizeof(written), 0) + keepalives, 1);
	ck_assert_int_ne(written[0], 'V');
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("fence ioctls");
	TCase *tcase = tcase_create("ioctl");

	tcase_add_test(tcase, nvme_host_is_no_registrant_once_its_key_is_removed);
	tcase_add_loop_test(tcase, watchdog_that_might_not_reset_is_refused, 0,
			    ARRAY_SIZE(unfit_dogs));
	tcase_add_test(tcase, watchdog_without_the_keepalive_call_is_fed_and_not_disarmed);
	suite_add_tcase(suite, tcase);
	return suite;
}
