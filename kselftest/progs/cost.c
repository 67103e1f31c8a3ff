// SPDX-License-Identifier: GPL-2.0-only
/*
 * cost insmod FILE PARAMETERS | read FILE: print the instructions that the
 * kernel ran for this task meanwhile. For an emulator that counts them.
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "prog.h"

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr), .config = PERF_COUNT_HW_INSTRUCTIONS, .pinned = 1,
	};
	static char buf[65536];
	unsigned long long count;
	int fd, counter;
	long result;

	if (argc < 3 || argc != (strcmp(argv[1], "read") ? 4 : 3))
		errx(2, "usage: cost insmod FILE PARAMETERS | read FILE");
	fd = must_open(argv[2], O_RDONLY);
	counter = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	CHECK(counter >= 0);
	if (argc == 4)
		result = syscall(SYS_finit_module, fd, argv[3], 0);
	else
		while ((result = read(fd, buf, sizeof(buf))) > 0)
			continue;
	CHECK(!result && read(counter, &count, sizeof(count)) == sizeof(count));
	printf("%llu\n", count);
	return 0;
}
