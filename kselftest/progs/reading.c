// SPDX-License-Identifier: GPL-2.0-only
/* reading SCENARIO: what a shell cannot do to the sample files. The buffers start empty. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "prog.h"

/* Only turns a hang into a failure. */
#define PATIENCE_MS 120000

static char buf[65536];

static int lines(int fd)
{
	const ssize_t len = read(fd, buf, sizeof(buf) - 1);
	int count = 0;

	CHECK(len > 0);
	buf[len] = '\0';
	for (ssize_t i = 0; i < len; i++)
		count += buf[i] == '\n';
	return count;
}

static int open_past_header(int flags)
{
	const int fd = must_open(STREAM, flags);

	CHECK(lines(fd) == 1 && !strncmp(buf, "timestamp,", 10));
	return fd;
}

static int ready(int fd, int timeout_ms)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };

	CHECK(poll(&entry, 1, timeout_ms) >= 0);
	return entry.revents;
}

static void *work_later(void *unused __attribute__((unused)))
{
	usleep(50000);
	work("masked tag=424242");
	return NULL;
}

static pthread_t start_late_work(void)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, work_later, NULL));
	return thread;
}

static void nonblocking(void)
{
	const int fd = open_past_header(O_RDONLY | O_NONBLOCK);

	CHECK(read(fd, buf, sizeof(buf)) < 0 && errno == EAGAIN);
	work("masked n=3");
	CHECK(read(fd, buf, 0) == 0);
	CHECK(lines(fd) == 3);
	CHECK(read(fd, buf, sizeof(buf)) < 0 && errno == EAGAIN);
}

static void blocking(void)
{
	const int fd = open_past_header(O_RDONLY);

	for (int round = 0; round < 3; round++) {
		const pthread_t thread = start_late_work();

		CHECK(lines(fd) == 1 && strstr(buf, ",424242,masked,"));
		pthread_join(thread, NULL);
	}
}

static void polling(void)
{
	const int fd = must_open(STREAM, O_RDONLY | O_NONBLOCK), epoll = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	pthread_t thread;

	CHECK(ready(fd, 0) == POLLIN && lines(fd) == 1);
	CHECK(!ready(fd, 20));

	thread = start_late_work();
	CHECK(ready(fd, PATIENCE_MS) == POLLIN);
	pthread_join(thread, NULL);
	/* The rest of a row is something to read, too. */
	CHECK(read(fd, buf, 5) == 5 && ready(fd, 0) == POLLIN);
	CHECK(lines(fd) == 1 && !ready(fd, 0));

	CHECK(!epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event));
	for (int round = 0; round < 3; round++) {
		thread = start_late_work();
		CHECK(epoll_wait(epoll, &event, 1, PATIENCE_MS) == 1);
		CHECK(lines(fd) == 1 && strstr(buf, ",424242,masked,"));
		pthread_join(thread, NULL);
	}
}

static void ignore(int signal __attribute__((unused)))
{
}

static void interrupted(void)
{
	const struct itimerval often = { { 0, 50000 }, { 0, 50000 } }, never = { 0 };
	const struct sigaction action = { .sa_handler = ignore };
	const int fd = open_past_header(O_RDONLY);

	CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &often, NULL));
	CHECK(read(fd, buf, sizeof(buf)) < 0 && errno == EINTR);
	CHECK(!setitimer(ITIMER_REAL, &never, NULL));
	work("masked");
	CHECK(lines(fd) == 1);
}

static void bad_buffer(void)
{
	void *nowhere = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open_past_header(O_RDONLY | O_NONBLOCK), count = 0;

	work("masked n=5");
	CHECK(read(fd, nowhere, 4096) < 0 && errno == EFAULT);
	close(fd);
	fd = must_open(STREAM, O_RDONLY | O_NONBLOCK);
	while (ready(fd, 0))
		count += lines(fd);
	CHECK(count == 1 + 5);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "nonblocking", nonblocking }, { "blocking", blocking }, { "polling", polling },
		{ "interrupted", interrupted }, { "bad_buffer", bad_buffer },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	}
	errx(2, "usage: reading SCENARIO");
}
