/* SPDX-License-Identifier: GPL-2.0-only */
/* What the programs that drive kbench share. */
#ifndef KBENCH_PROG_H
#define KBENCH_PROG_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SAMPLES "/sys/kernel/debug/kbench/samples.csv"
#define STREAM "/sys/kernel/debug/kbench/stream.csv"

#define CHECK(condition) do {								\
	if (!(condition))								\
		errx(1, "line %d: not true: %s (errno %d)", __LINE__, #condition, errno); \
} while (0)

static inline int must_open(const char *path, int flags)
{
	const int fd = open(path, flags);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

/* Runs test_modules/kbench_work.c in this thread. */
static inline void work(const char *text)
{
	const int fd = must_open("/sys/module/kbench_work/parameters/run", O_WRONLY);

	if (write(fd, text, strlen(text)) < 0)
		err(1, "workload \"%s\"", text);
	close(fd);
}

#endif /* KBENCH_PROG_H */
