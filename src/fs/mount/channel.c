// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/channel.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "fs/mount/operations.h"

/* A write and its headers. The kernel gives no request to a smaller buffer. */
#define FULL_BYTES (FS_MAX_IO_BYTES + 4096)
/* A request up to this size is copied, so that one that waits keeps little memory. */
#define SMALL_BYTES 2048
#define MAX_SPARE 8
/* Then etcd's replies and the timers have their turn. */
#define READS_PER_TURN 32
#define MAX_BACKGROUND 256
#define QUIET_MS 100
#define DIRECT_IO_ALLOW_MMAP (1ULL << 36)

struct request {
	struct channel *channel;
	struct request *next;
	size_t size;
	struct fuse_in_header header[]; /* one, and the rest of the request */
};

static struct request *request_new(size_t size)
{
	return must_resize(NULL, 1, sizeof(struct request) + size);
}

static struct request *channel_take_spare(struct channel *channel)
{
	struct request *request = channel->spare;

	if (!request)
		return request_new(FULL_BYTES);
	channel->spare = request->next;
	channel->spare_count--;
	return request;
}

static void channel_put_spare(struct channel *channel, struct request *request)
{
	if (channel->spare_count == MAX_SPARE) {
		free(request);
		return;
	}
	LL_PREPEND(channel->spare, request);
	channel->spare_count++;
}

/* NULL with errno set if there is none. */
static struct request *channel_read(struct channel *channel)
{
	struct request *full = channel_take_spare(channel), *request = full;
	ssize_t size = read(fuse_session_fd(channel->fuse), full->header, FULL_BYTES);

	if (size < (ssize_t)sizeof(*full->header)) {
		channel_put_spare(channel, full);
		return NULL;
	}
	if (size <= SMALL_BYTES) {
		request = request_new(size);
		memcpy(request->header, full->header, size);
		channel_put_spare(channel, full);
	}
	request->channel = channel;
	request->size = size;
	channel->request_count++;
	return request;
}

static void request_serve(void *arg)
{
	struct request *request = arg;
	struct channel *channel = request->channel;

	fuse_session_process_buf(
		channel->fuse, &(struct fuse_buf){ .size = request->size, .mem = request->header });
	channel->request_count--;
	if (request->size <= SMALL_BYTES)
		free(request);
	else
		channel_put_spare(channel, request);
}

static void channel_take_requests(uv_poll_t *readable, int status, int events)
{
	struct channel *channel = readable->data;

	(void)events;
	for (unsigned i = 0; i < READS_PER_TURN && !status; i++) {
		struct request *request = channel_read(channel);

		if (request) {
			const struct fuse_in_header *header = request->header;

			fs_spawn(channel->fs,
				 &(struct fs_caller){ header->pid, header->uid, header->gid },
				 request_serve, request);
		} else if (errno == EAGAIN) {
			return;
		} else if (errno != EINTR && errno != ENOENT) {
			status = -errno;
		}
	}
	if (!status)
		return;
	uv_poll_stop(readable);
	fuse_session_exit(channel->fuse);
	attachment_abort(&channel->attachment);
	channel->has_ended = true;
}

static void negotiate(void *channel, struct fuse_conn_info *connection)
{
	(void)channel;
	connection->want = connection->capable &
			   (FUSE_CAP_ASYNC_READ | FUSE_CAP_ASYNC_DIO | FUSE_CAP_ATOMIC_O_TRUNC |
			    FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS |
			    FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_POSIX_LOCKS | FUSE_CAP_FLOCK_LOCKS |
			    FUSE_CAP_IOCTL_DIR | FUSE_CAP_CACHE_SYMLINKS);
	connection->max_write = FS_MAX_IO_BYTES;
	connection->max_background = connection->congestion_threshold = MAX_BACKGROUND;
	connection->time_gran = 1;
}

/*
 * A file that is open for appending passes the cache by, and so could not be mapped. Linux 6.6
 * allows that on request, which libfuse 3.14 cannot make. Earlier kernels ignore the bit.
 */
static ssize_t send_for_libfuse(int fd, struct iovec *parts, int count, void *arg)
{
	const struct channel *channel = arg;

	if (!channel->has_negotiated && count == 2 &&
	    parts[1].iov_len == sizeof(struct fuse_init_out)) {
		struct fuse_init_out *terms = parts[1].iov_base;

		terms->flags |= FUSE_INIT_EXT;
		terms->flags2 |= DIRECT_IO_ALLOW_MMAP >> 32;
	}
	return writev(fd, parts, count);
}

static ssize_t receive_for_libfuse(int fd, void *bytes, size_t size, void *channel)
{
	(void)channel;
	return read(fd, bytes, size);
}

static void log_for_libfuse(enum fuse_log_level level, const char *format, va_list args)
{
	char text[LOG_LINE_BYTES];

	vsnprintf(text, sizeof(text), format, args);
	*strchrnul(text, '\n') = '\0';
	log_line(level <= FUSE_LOG_WARNING ? LOG_WARNING : LOG_DEBUG, "%s", text);
}

static bool channel_start_libfuse(struct channel *channel, struct problem *problem)
{
	static const struct fuse_custom_io io = { .writev = send_for_libfuse,
						  .read = receive_for_libfuse };
	struct fuse_lowlevel_ops operations = { .init = negotiate };
	struct fuse_args args = FUSE_ARGS_INIT(1, (char *[]){ "etlmfs" });
	int fd = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	if (fd < 0) {
		problem_set(problem, errno, "cannot open /dev/fuse: %m");
		return false;
	}
	operations_add_inodes(&operations);
	operations_add_names(&operations);
	operations_add_files(&operations);
	operations_add_locks(&operations);
	fuse_set_log_func(log_for_libfuse);
	channel->fuse = fuse_session_new(&args, &operations, sizeof(operations), channel);
	fuse_opt_free_args(&args);
	/* libfuse takes over the descriptor, and leaves the mount to us. */
	ASSERT(channel->fuse && fuse_session_custom_io(channel->fuse, &io, fd) == 0);
	return true;
}

bool channel_open(struct channel *channel, const struct mount_options *options,
		  struct problem *problem)
{
	struct request *first;

	if (!channel_start_libfuse(channel, problem))
		return false;
	if (!attachment_make(&channel->attachment, fuse_session_fd(channel->fuse), options,
			     problem)) {
		fuse_session_destroy(channel->fuse);
		channel->fuse = NULL;
		return false;
	}
	/* That is INIT, which the mount has queued. */
	first = channel_read(channel);
	if (first)
		request_serve(first);
	channel->has_negotiated = true;
	attachment_tune(&channel->attachment);

	channel->host->fuse = channel->fuse;
	channel->host->attachment = &channel->attachment;
	ASSERT(uv_poll_init(channel->host->loop, &channel->readable,
			    fuse_session_fd(channel->fuse)) == 0);
	channel->readable.data = channel;
	uv_poll_start(&channel->readable, UV_READABLE, channel_take_requests);
	return true;
}

bool channel_is_quiet(const struct channel *channel, uint64_t since_ms)
{
	struct pollfd queue = { .fd = fuse_session_fd(channel->fuse), .events = POLLIN };

	return !channel->write_backs &&
	       clock_boot_ms() >= MAX(since_ms, channel->written_back_ms) + QUIET_MS &&
	       poll(&queue, 1, 0) == 0;
}

void channel_close(struct channel *channel)
{
	uv_close((uv_handle_t *)&channel->readable, NULL);
	attachment_fini(&channel->attachment);
	fuse_session_destroy(channel->fuse);
	handles_free(channel);
	while (channel->spare)
		free(channel_take_spare(channel));
}
