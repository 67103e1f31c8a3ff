/* SPDX-License-Identifier: GPL-2.0-only */
/* Ill-mannered readers of the sample files. Whatever they get goes to check_rows(). */
#ifndef KBENCH_TORTURE_READERS_H
#define KBENCH_TORTURE_READERS_H

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "torture_rows.h"

#define HAUL_SIZE (256 << 10)
#define LARGEST_READ 20000

/* Zero between readers, so that what a killed one got can be told by its end. */
static char haul[HAUL_SIZE + LARGEST_READ + 1];
/* The first byte that cannot be written, with a page before it that can. */
static char *cliff;

static void readers_init(void)
{
	const long page = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	CHECK(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
	cliff = pages + page;
	memset(haul, 0, sizeof(haul));
}

static size_t odd_size(void)
{
	static const unsigned int limits[] = { 1, 7, 150, 5000, LARGEST_READ, LARGEST_READ };
	const unsigned int limit = PICK(limits);

	return 1 + roll(limit);
}

static void check_haul(void)
{
	const size_t len = strlen(haul);

	check_rows(haul);
	memset(haul, 0, len);
	totals.readers++;
}

/* Another thread's child may hold the last reader's file for a moment. */
static int open_samples(const char *path, int flags)
{
	int fd;

	while ((fd = open(path, O_RDONLY | O_CLOEXEC | flags)) < 0) {
		CHECK(errno == EBUSY);
		usleep(1000);
	}
	return fd;
}

static ssize_t read_off_cliff(int fd, char *to)
{
	const size_t room = roll(2) ? roll(400) : 0;
	const ssize_t got = read(fd, cliff - room, room + 1 + roll(1000));

	CHECK(got <= (ssize_t)room);
	if (got > 0)
		memcpy(to, cliff - room, got);
	totals.bad_buffers++;
	return got;
}

static void read_clumsily(void)
{
	const int fd = open_samples(roll(2) ? STREAM : SAMPLES, O_NONBLOCK);
	struct pollfd entry = { .fd = fd, .events = POLLIN };
	size_t len = 0;

	for (unsigned int left = roll(60); left && len < HAUL_SIZE; left--) {
		const bool bad = !roll(6);
		const ssize_t got = bad ? read_off_cliff(fd, haul + len) :
					  read(fd, haul + len, odd_size());

		CHECK(got >= 0 || errno == EAGAIN || (bad && errno == EFAULT));
		if (got < 0 && errno == EAGAIN)
			poll(&entry, 1, 5);
		len += got > 0 ? got : 0;
	}
	close(fd);
	check_haul();
}

static int read_until_killed(void *sizes)
{
	const int fd = open(STREAM, O_RDONLY);
	size_t len = 0;

	for (unsigned int i = 0; fd >= 0 && len < HAUL_SIZE; i++) {
		const ssize_t got = read(fd, haul + len, ((const size_t *)sizes)[i % 8]);

		if (got <= 0)
			return 1;
		len += got;
	}
	/* With no room left, it dies holding the file. */
	if (fd >= 0)
		pause();
	return 0;
}

/* The victim shares our memory, so the rows that it consumed are not lost with it. */
static void read_and_die(void)
{
	static char stack[64 << 10] __attribute__((aligned(16)));
	size_t sizes[8];
	int victim, status;

	for (size_t i = 0; i < COUNT(sizes); i++)
		sizes[i] = 1 + roll(400);
	victim = clone(read_until_killed, stack + sizeof(stack), CLONE_VM | SIGCHLD, sizes);
	CHECK(victim > 0);
	dawdle(80);
	CHECK(!kill(victim, SIGKILL) && waitpid(victim, &status, 0) == victim);
	CHECK(WIFSIGNALED(status) ? WTERMSIG(status) == SIGKILL : !WEXITSTATUS(status));
	totals.killed_readers += WIFSIGNALED(status);
	check_haul();
}

/* Returns whether it got to the end. */
static bool read_properly(void)
{
	const int fd = open_samples(SAMPLES, 0);
	size_t len = 0;
	ssize_t got;

	do {
		got = read(fd, haul + len, LARGEST_READ);
		CHECK(got >= 0);
		len += got;
	} while (got && len < HAUL_SIZE);
	close(fd);
	check_haul();
	return !got;
}

#endif /* KBENCH_TORTURE_READERS_H */
