// SPDX-License-Identifier: GPL-2.0-only
/* Prints the frequency of the host's TSC, which QEMU passes on to a guest without icount. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct instant {
	unsigned long long ticks;
	double ms;
};

/* Of many tries, the one that was held up least. */
static struct instant now(void)
{
	unsigned long long best = -1;
	struct instant instant = {};

	for (int i = 0; i < 100; i++) {
		unsigned long long before = __builtin_ia32_rdtsc(), took;
		struct timespec time;

		clock_gettime(CLOCK_MONOTONIC, &time);
		took = __builtin_ia32_rdtsc() - before;
		if (took < best) {
			best = took;
			instant.ticks = before;
			instant.ms = time.tv_sec * 1e3 + time.tv_nsec / 1e6;
		}
	}
	return instant;
}

int main(void)
{
	struct instant start = now(), end;

	usleep(20000);
	end = now();
	printf("%.0f\n", (end.ticks - start.ticks) / (end.ms - start.ms));
	return 0;
}
