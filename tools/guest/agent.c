// SPDX-License-Identifier: Apache-2.0
/*
 * Process 1 of a lab guest: runs one shell command for each TCP connection.
 *
 * The client sends the command and a NUL, then the command's standard input. The agent answers in
 * frames: a kind byte, a 16-bit big-endian length and the payload. labkit/command.py is the client.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum frame_kind { FRAME_HEARTBEAT, FRAME_STDOUT, FRAME_STDERR, FRAME_EXIT };

enum {
	HEADER_BYTES = 3,
	PAYLOAD_BYTES = 32768,
	COMMAND_BYTES = 131072,
	HEARTBEAT_MS = 1000,
};

static int checked(int result, const char *call)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", call);
	return result;
}

static bool write_all(int fd, const uint8_t *bytes, size_t length)
{
	while (length > 0) {
		ssize_t written = write(fd, bytes, length);

		if (written < 0)
			return false;
		bytes += written;
		length -= written;
	}
	return true;
}

/* The payload is already in @frame, after room for the header. */
static bool frame_send(int client, enum frame_kind kind, uint8_t *frame, size_t length)
{
	frame[0] = kind;
	frame[1] = length >> 8;
	frame[2] = length;
	return write_all(client, frame, HEADER_BYTES + length);
}

/* Forwards what @pipe holds now. Returns false once the client has gone. */
static bool output_forward(int client, enum frame_kind kind, int pipe)
{
	uint8_t frame[HEADER_BYTES + PAYLOAD_BYTES];
	int pending;

	checked(ioctl(pipe, FIONREAD, &pending), "ioctl");
	while (pending > 0) {
		int length = checked((int)read(pipe, frame + HEADER_BYTES, PAYLOAD_BYTES), "read");

		if (!frame_send(client, kind, frame, length))
			return false;
		pending -= length;
	}
	return true;
}

/* Reads to the end even if nobody listens: closing a socket with unread input loses output. */
static void copy_in_background(int from, int to)
{
	uint8_t bytes[PAYLOAD_BYTES];
	ssize_t length;

	if (checked(fork(), "fork") > 0)
		return;
	checked(dup2(from, STDIN_FILENO), "dup2");
	checked(dup2(to, STDOUT_FILENO), "dup2");
	closefrom(STDERR_FILENO + 1);
	while ((length = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0)
		write_all(STDOUT_FILENO, bytes, length);
	_exit(EXIT_SUCCESS);
}

/* Byte by byte, because what follows the NUL belongs to the command. */
static const char *command_read(int client)
{
	static char command[COMMAND_BYTES];

	for (size_t i = 0; i < sizeof(command) && read(client, &command[i], 1) == 1; i++)
		if (command[i] == '\0')
			return command;
	errx(EXIT_FAILURE, "the command is cut short or too long");
}

/* Fills @pipes with our ends of the shell's standard streams, indexed by their numbers. */
static pid_t shell_start(const char *command, int pipes[3])
{
	int theirs[3];
	pid_t shell;

	for (int stream = 0; stream < 3; stream++) {
		int ends[2];

		checked(pipe2(ends, O_CLOEXEC), "pipe2");
		theirs[stream] = ends[stream != STDIN_FILENO];
		pipes[stream] = ends[stream == STDIN_FILENO];
	}
	shell = checked(fork(), "fork");
	if (shell == 0) {
		setsid();
		(void)signal(SIGPIPE, SIG_DFL);
		for (int stream = 0; stream < 3; stream++)
			checked(dup2(theirs[stream], stream), "dup2");
		execl("/bin/bash", "bash", "-c", command, NULL);
		err(127, "bash");
	}
	for (int stream = 0; stream < 3; stream++)
		close(theirs[stream]);
	return shell;
}

/* Returns true when the shell has ended, and false if the client went first. */
static bool shell_follow(int client, pid_t shell, const int pipes[3])
{
	struct pollfd polls[] = {
		{ .fd = checked(pidfd_open(shell, 0), "pidfd_open"), .events = POLLIN },
		[FRAME_STDOUT] = { .fd = pipes[STDOUT_FILENO], .events = POLLIN },
		[FRAME_STDERR] = { .fd = pipes[STDERR_FILENO], .events = POLLIN },
	};
	uint8_t heartbeat[HEADER_BYTES];

	while (!polls[0].revents) {
		/* Only a write tells a client that has gone from one whose input has ended. */
		if (checked(poll(polls, 3, HEARTBEAT_MS), "poll") == 0 &&
		    !frame_send(client, FRAME_HEARTBEAT, heartbeat, 0))
			return false;
		for (int kind = FRAME_STDOUT; kind <= FRAME_STDERR; kind++) {
			if (!output_forward(client, kind, pipes[kind]))
				return false;
			if (polls[kind].revents & POLLHUP)
				polls[kind].fd = -1;
		}
	}
	return true;
}

static void client_serve(int client)
{
	uint8_t frame[HEADER_BYTES + 1];
	int pipes[3];
	int status;
	int discard;
	pid_t shell = shell_start(command_read(client), pipes);

	copy_in_background(client, pipes[STDIN_FILENO]);
	close(pipes[STDIN_FILENO]);
	if (!shell_follow(client, shell, pipes)) {
		kill(-shell, SIGKILL);
		return;
	}
	checked(waitpid(shell, &status, 0), "waitpid");
	frame[HEADER_BYTES] = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	frame_send(client, FRAME_EXIT, frame, 1);

	/* What the command left running in the background must not die of SIGPIPE. */
	discard = checked(open("/dev/null", O_WRONLY), "/dev/null");
	copy_in_background(pipes[STDOUT_FILENO], discard);
	copy_in_background(pipes[STDERR_FILENO], discard);
}

static int listener_open(const char *address, const char *port)
{
	struct sockaddr_in local = {
		.sin_family = AF_INET,
		.sin_port = htons(strtoul(port, NULL, 10)),
	};
	int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
	int on = 1;

	if (inet_pton(AF_INET, address, &local.sin_addr) != 1)
		errx(EXIT_FAILURE, "%s is not an IPv4 address", address);
	checked(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "setsockopt");
	checked(bind(listener, (struct sockaddr *)&local, sizeof(local)), "bind");
	checked(listen(listener, SOMAXCONN), "listen");
	return listener;
}

int main(int argc, char **argv)
{
	int listener;

	if (argc != 3)
		errx(EXIT_FAILURE, "usage: lab-agent ADDRESS PORT");
	listener = listener_open(argv[1], argv[2]);
	(void)signal(SIGPIPE, SIG_IGN);
	/* This reaps the guest's orphans too. */
	(void)signal(SIGCHLD, SIG_IGN);

	/* The kernel panics if process 1 ends, so from here a failure only loses a client. */
	for (;;) {
		int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		if (client < 0)
			continue;
		if (fork() == 0) {
			close(listener);
			(void)signal(SIGCHLD, SIG_DFL);
			client_serve(client);
			return EXIT_SUCCESS;
		}
		close(client);
	}
}
