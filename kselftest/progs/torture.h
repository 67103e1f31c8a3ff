/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of torture.c share. */
#ifndef KBENCH_TORTURE_H
#define KBENCH_TORTURE_H

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#include "../test_modules/torture_tag.h"
#include "prog.h"

#define DEBUGFS "/sys/kernel/debug/kbench/"
#define CLIENT "kbench_torture"
#define MAX_CPUS 256
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define PICK(array) ((array)[roll(COUNT(array))])

/* A run goes on until each of these has happened. */
static struct {
	atomic_ullong rounds, exact_rounds, attempts, rows, losses, exact_cells, task_rows;
	atomic_ullong softirq_rows, hardirq_rows, nested_rows, masked_rows, unmasked_rows;
	atomic_ullong span_rows, probed_rows, nmis, hotplugs, writes, refusals, layouts, resets;
	atomic_ullong readers, killed_readers, bad_buffers, tables, client_loads, rivals;
	atomic_ullong counted_cells;
} totals;

/*
 * Nobody can tell whether a probe that is being switched saw a call, how many
 * slices there were, or what a reset discarded. So only some rounds do these.
 */
enum round_kind {
	PROBED,		/* a probe stays on, and so do all sites */
	SWITCHED,	/* sites go off and on, with no probe */
	WILD,		/* everything; the count of attempts cannot be checked */
	ROUND_KINDS,
};

static struct {
	enum round_kind kind;
	bool summaries;
	atomic_uint resets;
} this_round;

static unsigned int nr_cpus;
/* Each thread has a sequence of its own, so that a seed fixes its choices. */
static _Thread_local __u64 dice;

static inline unsigned int roll(unsigned int sides)
{
	dice = dice * 6364136223846793005ULL + 1442695040888963407ULL;
	return (dice >> 32) * sides >> 32;
}

static inline __u64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline void dawdle(unsigned int most_ms)
{
	usleep(roll(most_ms * 1000));
}

/* Returns 0 or an errno. */
static inline int put_text(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return errno;
	error = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return error;
}

static inline int get_text(const char *path, char *buf, size_t size)
{
	const int fd = must_open(path, O_RDONLY | O_CLOEXEC);
	size_t len = 0;
	ssize_t got;
	int error;

	while ((got = read(fd, buf + len, size - 1 - len)) > 0)
		len += got;
	error = got < 0 ? errno : 0;
	CHECK(len < size - 1);
	buf[len] = '\0';
	close(fd);
	return error;
}

static inline __attribute__((format(printf, 3, 4)))
const char *print_to(char *buf, size_t size, const char *format, ...)
{
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(buf, size, format, args);
	va_end(args);
	CHECK(len >= 0 && (size_t)len < size);
	return buf;
}

/* The text lasts to the end of the caller's block. */
#define TEXT(...) print_to(((char [512]) { 0 }), 512, __VA_ARGS__)

#endif /* KBENCH_TORTURE_H */
