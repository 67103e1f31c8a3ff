// SPDX-License-Identifier: GPL-2.0-only
/*
 * Drains samples.csv as cat would, and prints the nanoseconds and the bytes of
 * a row, system call included. The cheapest read counts, as timer interrupts
 * hit some.
 */
#include <time.h>

#include "prog.h"

static char buffer[65536];

static long now(void)
{
	struct timespec t;

	CHECK(!clock_gettime(CLOCK_MONOTONIC, &t));
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

int main(void)
{
	const int fd = must_open(SAMPLES, O_RDONLY);
	long best = 0, bytes = 0;

	for (;;) {
		const long start = now();
		const ssize_t len = read(fd, buffer, sizeof(buffer));
		const long elapsed = now() - start;
		long rows = 0;

		CHECK(len >= 0);
		if (len < (ssize_t)sizeof(buffer))
			break;
		for (ssize_t i = 0; i < len; i++)
			rows += buffer[i] == '\n';
		CHECK(rows);
		if (!best || elapsed / rows < best) {
			best = elapsed / rows;
			bytes = len / rows;
		}
	}
	if (!best)
		errx(1, "too few samples to fill a read");
	printf("%ld %ld\n", best, bytes);
	return 0;
}
