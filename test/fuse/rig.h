/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Real mounts of a new volume on the file "disk", with a real etcd. A test runs in its workspace,
 * in a mount namespace of its own. The node 'a' mounts on the folder "a", and logs to "a.log".
 */
#ifndef ETLM_TEST_FUSE_RIG_H
#define ETLM_TEST_FUSE_RIG_H

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/workspace.h"
#include "etcd/txn.h"

#define MIB ((size_t)1 << 20)
#define DISK_BYTES (64 * MIB)
#define NOBODY 65534

#define TEXT(...) arena_printf(workspace.arena, __VA_ARGS__)
/* These two are for calls that set errno. */
#define OK(call) ck_assert_msg((call) >= 0, "%s: %s", #call, strerror(errno))
#define FAILS(call, error)                                                                         \
	ck_assert_msg((errno = 0, (call) < 0) && errno == (error), "%s: %s", #call, strerror(errno))
/* Check's timeout bounds the wait. */
#define AWAIT(condition)                                                                           \
	while (!(condition))                                                                       \
	usleep(5000)

extern const char *volume_name;

/* @options, after a comma, may be "". */
struct outcome try_mount(char node, const char *disk, const char *options);
void mount_with(char node, const char *options);
void mount_nodes(const char *nodes);
/* As umount(8) does, and the process must end well. The teardown does it for those that are left.
 */
void unmount_node(char node);
pid_t process_of(char node);
/* Its status, as waitpid() gives it. */
int await_exit(char node);
/* The reply on its control socket. */
json_t *status_of(char node);

const char *etcd_endpoint(void);
/* A @value of NULL deletes it. */
void write_key(const char *key, const char *value);
/* It must exist. */
const struct etcd_kv *read_key(const char *key);
/* A socket with a free port, which another can be bound to until one of them listens. */
int bind_loopback(struct sockaddr_in *address);

int open_file(const char *path, int flags);
void put_bytes(const char *path, const void *bytes, size_t size);
void put_text(const char *path, const char *text);
/* The result gains a NUL. @size may be NULL. */
const char *get_bytes(const char *path, size_t *size);
void expect_bytes(const char *path, const void *bytes, size_t size);
void expect_text(const char *path, const char *text);
struct stat stat_of(const char *path);
char *random_bytes(size_t size);

/* Runs @run in a new process, whose exit code is its result. It must not assert. */
pid_t start_child(int (*run)(const char *path), const char *path);
int await_child(pid_t child);

void add_cli_cases(TCase *tcase);
void add_data_cases(TCase *tcase);
void add_life_cases(TCase *tcase);
void add_lock_cases(TCase *tcase);
void add_memory_cases(TCase *tcase);
void add_name_cases(TCase *tcase);

#endif
