// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/host.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/must.h"
#include "fs/mount/kernel_caches.h"

#define DEVICE_THREADS "16"
#define MIB (1 << 20)

struct running_job {
	union {
		struct crew_task task;
		uv_work_t work;
	};
	struct mount_host *host;
	struct fs_job *job;
	struct fs_job own; /* unless the job is the file system's */
};

void mount_host_prepare_process(void)
{
	setenv("UV_THREADPOOL_SIZE", DEVICE_THREADS, true);
	/* Buffers come and go all the time. Each that went back to the kernel would fault anew. */
	mallopt(M_MMAP_THRESHOLD, 16 * MIB);
	mallopt(M_TRIM_THRESHOLD, 256 * MIB);
	mallopt(M_TOP_PAD, 4 * MIB);
	/* Writing back a mapped file needs this process. A container may not allow it. */
	prctl(PR_SET_IO_FLUSHER, 1, 0, 0, 0);
}

static int transfer(const struct mount_host *host, const struct fs_job *job)
{
	struct iovec parts[FS_JOB_MAX_PARTS];
	off_t offset = (off_t)(job->block * FS_BLOCK_BYTES);
	ssize_t size = 0, done;

	for (unsigned i = 0; i < job->part_count; i++) {
		parts[i] = (struct iovec){ job->parts[i].bytes,
					   (size_t)job->parts[i].blocks * FS_BLOCK_BYTES };
		size += (ssize_t)parts[i].iov_len;
	}
	if (job->kind == FS_JOB_READ)
		done = preadv(host->device->fd, parts, (int)job->part_count, offset);
	else if (clock_boot_ms() < host->writes_until_ms)
		done = pwritev(host->device->fd, parts, (int)job->part_count, offset);
	else
		return -ESTALE;
	if (done < 0)
		return -errno;
	return done == size ? 0 : -EIO;
}

static void use_device(uv_work_t *work)
{
	const struct running_job *running = (struct running_job *)work;
	struct fs_job *job = running->job;
	int error;

	if (job->kind == FS_JOB_FLUSH) {
		error = fdatasync(running->host->device->fd) ? -errno : 0;
	} else {
		error = transfer(running->host, job);
		fs_job_sum(job);
	}
	if (error && error != -ESTALE)
		log_line(LOG_ERROR, "the device has failed to %s block=%" PRIu64 " error=\"%s\"",
			 job->kind == FS_JOB_READ ? "read" : "write", job->block, strerror(-error));
	job->error = error ? -EIO : 0;
}

static void tell_kernel(struct crew_task *task)
{
	const struct running_job *running = (struct running_job *)task;

	kernel_caches_run(running->host->fuse, running->host->attachment, running->job);
}

static void end_job(struct crew_task *task)
{
	struct running_job *running = (struct running_job *)task;

	running->host->job_count--;
	if (running->job != &running->own)
		fs_job_end(running->job);
	free(running);
}

static void end_device_job(uv_work_t *work, int status)
{
	(void)status;
	end_job(&((struct running_job *)work)->task);
}

static void start_running(struct mount_host *host, struct running_job *running, struct fs_job *job)
{
	running->host = host;
	running->job = job;
	host->job_count++;
	if (job->kind == FS_JOB_READ || job->kind == FS_JOB_WRITE || job->kind == FS_JOB_FLUSH) {
		ASSERT(uv_queue_work(host->loop, &running->work, use_device, end_device_job) == 0);
		return;
	}
	running->task = (struct crew_task){ .run = tell_kernel, .done = end_job };
	crew_submit(job->kind == FS_JOB_DROP_ATTRS ? &host->attrs : &host->others, &running->task);
}

static void start_job(struct fs_host *host, struct fs_job *job)
{
	start_running((struct mount_host *)host, must_calloc(1, sizeof(struct running_job)), job);
}

void mount_host_drop(struct mount_host *host, enum fs_job_kind kind, uint64_t inode)
{
	struct running_job *running = must_calloc(1, sizeof(*running));

	running->own = (struct fs_job){ .kind = kind, .inode = inode };
	start_running(host, running, &running->own);
}

static struct timespec read_wall_clock(struct fs_host *host)
{
	struct timespec now;

	(void)host;
	clock_gettime(CLOCK_REALTIME, &now);
	return now;
}

static uint64_t read_now_ms(struct fs_host *host)
{
	(void)host;
	return clock_boot_ms();
}

void mount_host_init(struct mount_host *host, uv_loop_t *loop, const struct device *device)
{
	*host = (struct mount_host){ .host = { start_job, read_wall_clock, read_now_ms },
				     .loop = loop,
				     .device = device };
	crew_init(&host->attrs, loop);
	crew_init(&host->others, loop);
}

void mount_host_close(struct mount_host *host)
{
	crew_close(&host->attrs);
	crew_close(&host->others);
}
